#include "trees/forest.hpp"

#include <algorithm>

#include "simd/pack.hpp"
#include "trees/gate_share.hpp"

namespace distboost::trees {
namespace {

using simd::Pack;

// Adds a tilt's term to the logits.
void add_tilt(const Tilt& tilt, const Column& column, Index first, Index rows, double* logits) {
  const Pack centre = tilt.centre, slope = 1 / tilt.width;
  const Pack lower = column.lower, upper = column.upper;
  const double* values = column.values + first;
  simd::for_each_pack(rows, [=](auto at) {
    const Pack x = at.load(values), term = (simd::clamp(x, lower, upper) - centre) * slope;
    at.store(logits, at.load(logits) + simd::select(x == x, term, 0.0));
  });
}

// Replaces `left` by its mixture with `right` under the gate.
void merge(const Gate& gate, const std::vector<Column>& columns, Index first, Index rows,
           const double* right, double* left) {
  const Column& column = columns[gate.feature];
  if (column.levels > 0) {
    for (Index i = 0; i < rows; ++i) {
      left[i] += gate.shares[column.slot(first + i)] * (1.0 / kFullShare) * (right[i] - left[i]);
    }
    return;
  }
  double tilted[kBlockRows];
  std::fill_n(tilted, rows, 0.0);
  for (const Tilt& tilt : gate.tilts) add_tilt(tilt, columns[tilt.feature], first, rows, tilted);
  const double* tilts = tilted;
  const Pack centre = gate.centre, slope = 1 / gate.width, missing = gate.missing;
  const Pack lower = column.lower, upper = column.upper;
  const double* values = column.values + first;
  simd::for_each_pack(rows, [=](auto at) {
    const Pack x = at.load(values), from = at.load(left);
    const Pack distance = (centre - simd::clamp(x, lower, upper)) * slope - at.load(tilts);
    const Pack known = gate_share(distance);
    at.store(left, from + simd::select(x == x, known, missing) * (at.load(right) - from));
  });
}

}  // namespace

void open_gate(const Gate& gate, const std::vector<Column>& columns, Index first, Index rows,
               double* shares) {
  double ones[kBlockRows];
  std::fill_n(ones, std::min(rows, kBlockRows), 1.0);
  std::fill_n(shares, rows, 0.0);
  for_each_range(rows, kBlockRows, [&](Index from, Index count) {
    merge(gate, columns, first + from, count, ones, shares + from);
  });
}

void add_trees(const std::vector<Tree>& trees, const std::vector<Column>& columns, View eta,
               ThreadPool& pool) {
  std::size_t most_leaves = 1, all_leaves = 0;
  for (const Tree& tree : trees) {
    most_leaves = std::max(most_leaves, tree.values.size());
    all_leaves += tree.values.size();
  }
  std::vector<std::vector<double>> scratch(pool.size(),
                                           std::vector<double>(most_leaves * kBlockRows));
  pool.for_each(block_count(eta.rows), 1.0 * kBlockRows * all_leaves, [&](Index block, int thread) {
    const Index first = block * kBlockRows, rows = std::min(kBlockRows, eta.rows - first);
    const View leaves{scratch[thread].data(), rows, 0, kBlockRows};
    for (const Tree& tree : trees) {
      const Index splits = static_cast<Index>(tree.splits.size());
      for (Index j = 0; j <= splits; ++j) std::fill_n(leaves.col(j), rows, tree.values[j]);
      for (Index j = splits - 1; j >= 0; --j) {
        const Split& split = tree.splits[j];
        merge(split.gate, columns, first, rows, leaves.col(j + 1), leaves.col(split.leaf));
      }
      double* out = eta.col(tree.parameter) + first;
      for (Index i = 0; i < rows; ++i) out[i] += leaves.data[i];
    }
  });
}

}  // namespace distboost::trees
