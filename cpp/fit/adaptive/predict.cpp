// A saved adaptive tree's predictions, which have the same bits on every build.
#include <algorithm>

#include "fit/adaptive/tree.hpp"
#include "trees/gate_share.hpp"

namespace distboost::adaptive {

void predict(const Tree& tree, ConstView inputs, double* out, ThreadPool& pool) {
  using simd::Pack;
  std::vector<Table> scratch(pool.size(), Table(kBlockRows, tree.nodes()));
  pool.for_each(block_count(inputs.rows), 2.0 * kBlockRows * tree.size(), [&](Index b, int thread) {
    const Index first = b * kBlockRows, rows = std::min(kBlockRows, inputs.rows - first);
    const View paths = scratch[thread].view();
    double* total = out + first;
    std::fill_n(paths.data, rows, 1.0);
    std::fill_n(total, rows, tree.values[0]);
    for (Index j = 0; j < tree.size(); ++j) {
      const Split& split = tree.splits[j];
      simd::for_each_pack(rows, [&](auto at) {
        Pack sum = 0.0;
        for (const Weight& weight : split.gate) {
          sum = sum + at.load(inputs.col(weight.input) + first) * weight.value;
        }
        const Pack parent = at.load(paths.col(split.parent));
        const Pack right = parent * trees::gate_share(-sum);
        at.store(paths.col(2 * j + 1), parent - right);
        at.store(paths.col(2 * j + 2), right);
        at.store(total, at.load(total) + right * tree.values[j + 1]);
      });
    }
  });
}

}  // namespace distboost::adaptive
