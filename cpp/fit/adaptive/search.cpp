#include "fit/adaptive/search.hpp"

#include <algorithm>

namespace distboost::adaptive {
namespace {

constexpr int kSearches = 3, kSteps = 12;
// A curvature near zero would promise an endless gain.
constexpr float kLeastCurvature = 1e-3f;

double price(const TreeFit& fit, double charge) {
  return fit.cost() + charge * fit.tree.splits[0].gate.size();
}

}  // namespace

Search::Search(const Inputs& inputs, Index rows, ThreadPool& pool)
    : inputs_(inputs),
      rows_(rows),
      starts_(inputs, rows, pool),
      fitter_(inputs, rows, pool),
      origin_(rows) {}

// The quadratic approximation at the origin.
double Search::evaluate(const RowBlock& block, RowValues& values) {
  const Index first = block.first, count = padded_count(first, rows_);
  const float *fitted = &values.fitted[first], *curvatures = &origin_.curvatures[first];
  float* left = &values.scores[first];
  const float* scores[] = {&origin_.scores[first], left};
  for (Index i = 0; i < count; ++i) left[i] = scores[0][i] - curvatures[i] * fitted[i];
  std::copy_n(curvatures, count, &values.curvatures[first]);
  double sums[2] = {};
  simd::add_product_tile<2, 1>(scores, &fitted, count, sums, 2);
  return -(sums[0] + sums[1]) / 2;
}

// The best gate from a start, taking in one input after another while each pays.
TreeFit Search::widened(Gate gate, std::vector<int> unused, double charge) {
  for (const Weight& weight : gate) {
    unused.erase(std::remove(unused.begin(), unused.end(), weight.input), unused.end());
  }
  TreeFit best = fitter_.refine(Tree().with_split({0, std::move(gate)}), *this, kSteps);
  while (!unused.empty()) {
    const std::vector<double> gains = fitter_.score_gains(best.tree, unused);
    const Index next = std::max_element(gains.begin(), gains.end()) - gains.begin();
    if (!(gains[next] > charge)) break;
    Tree wider = best.tree;
    wider.splits[0].gate.push_back({unused[next], 0.0});
    TreeFit trial = fitter_.refine(std::move(wider), *this, kSteps);
    if (!(price(trial, charge) < price(best, charge))) break;
    best = std::move(trial);
    unused.erase(unused.begin() + next);
  }
  return best;
}

Split Search::best_split(const Tree& tree, const RowValues& at, const std::vector<int>& usable,
                         double charge) {
  std::copy_n(at.scores.begin(), rows_, origin_.scores.begin());
  for (Index i = 0; i < rows_; ++i) {
    origin_.curvatures[i] = std::max(at.curvatures[i], kLeastCurvature);
  }
  Split best{};
  double least = 0;
  Flow flow;
  for (const Split& start : starts_.best(tree, origin_, usable, kSearches)) {
    for_each_range(rows_, kBlockRows, [&](Index first, Index count) {
      flow.run(tree, inputs_, first, count, inputs_.at(first, 0));
      std::copy_n(flow.path(start.parent), count, &fitter_.root()[first]);
    });
    const TreeFit fit = widened(start.gate, usable, charge);
    if (best.gate.empty() || price(fit, charge) < least) {
      best = {start.parent, fit.tree.splits[0].gate};
      least = price(fit, charge);
    }
  }
  return best;
}

}  // namespace distboost::adaptive
