#include "trees/oblique.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "math/floats.hpp"
#include "simd/logistic.hpp"

namespace distboost::trees {
namespace {

// Rows are shuffled, so the first of a large leaf are a sample of it.
constexpr Index kMostRows = 4096;
constexpr Index kOwnInputs = 2;
constexpr int kIterations = 2;
// These damp the steps of weights that the rows say little about.
constexpr float kPartnerRidge = 0.03f, kOwnRidge = 0.3f;
// A gate keeps at least this much of its own feature's weight.
constexpr float kLeastOwnWeight = 0.2f;

float mean_of_present(const float* x, Index count) {
  float total = floats::sum(x, count);
  if (!std::isnan(total)) return total / count;
  Index present = 0;
  total = 0;
  for (Index i = 0; i < count; ++i) {
    if (!std::isnan(x[i])) total += x[i], ++present;
  }
  return total / std::max<Index>(present, 1);
}

}  // namespace

bool ObliqueSearch::tilt(Candidate& split, const RowRanges& batch, LeafRows leaf,
                         const std::vector<Partner>& partners) {
  gather(split.gate, batch, leaf, partners);
  const Index size = means_.size();
  if (count_ < 4 * size) return false;
  Values weights(size), gains(size), costs(size), trial(size);
  weights[1] = 1;
  for (Index k = kOwnInputs; k < size; ++k) costs[k] = partners[k - kOwnInputs].cost;
  Candidate best = assess(input(1));
  const float first_gain = best.gain;
  for (int iteration = 0; iteration < kIterations && best.gain > 0; ++iteration) {
    Values new_gains = gains;
    const Values step = select(best, costs, new_gains);
    if (!(floats::sum(new_gains.data(), size) > 0)) break;
    Values new_costs = costs;
    float price = 0;
    for (Index k = 0; k < size; ++k) {
      if (new_gains[k] > 0) price += std::exchange(new_costs[k], 0.f);
    }
    bool has_moved = false;
    for (float share = 1; share > 0.2f && !has_moved; share /= 2) {
      for (Index k = 0; k < size; ++k) trial[k] = weights[k] + share * step[k];
      if (!(trial[1] > kLeastOwnWeight)) continue;
      floats::combine({input(0), count_, size, count_}, trial.data(), room_.data());
      const Candidate fit = assess(room_.data());
      has_moved = fit.gain > best.gain + price;
      if (has_moved) best = fit, weights = trial, gains = new_gains, costs = new_costs;
    }
    if (!has_moved) break;
  }
  const float promised = floats::sum(gains.data(), size);
  if (!(promised > 0)) return false;

  Gate& gate = split.gate;
  gate.width /= weights[1];
  gate.centre -= weights[0] * gate.width;
  for (Index k = kOwnInputs; k < size; ++k) {
    if (weights[k] == 0) continue;
    gate.tilts.push_back({partners[k - kOwnInputs].feature, means_[k], 1. / weights[k],
                          gains[k] * (best.gain - first_gain) / promised});
  }
  split.gain += best.gain - first_gain;
  split.mean_share = best.mean_share, split.level = best.level, split.rise = best.rise;
  return true;
}

void ObliqueSearch::gather(const Gate& gate, const RowRanges& batch, LeafRows leaf,
                           const std::vector<Partner>& partners) {
  const float* own = features_[gate.feature].values();
  const Index most = std::min<Index>(row_count(batch), kMostRows);
  Index count = 0;
  rows_.resize(most), score_.resize(most), curvature_.resize(most);
  for (const RowRange& range : batch) {
    for (Index i = 0; i < range.count && count < most; ++i) {
      const Index row = range.first + i, place = range.offset + i;
      const float path = leaf.path[place];
      rows_[count] = row;
      score_[count] = leaf.score[place] * path;
      curvature_[count] = leaf.curvature[place] * path * path;
      count += (path > kNegligiblePath) & !std::isnan(own[row]);
    }
  }
  count_ = count;
  means_.resize(kOwnInputs + partners.size());
  inputs_.resize(std::max(inputs_.size(), count * means_.size()));
  shares_.resize(most), room_.resize(3 * most);
  std::fill_n(input(0), count, 1.f);
  for (Index k = 1; k < static_cast<Index>(means_.size()); ++k) {
    const float* values = k == 1 ? own : features_[partners[k - kOwnInputs].feature].values();
    float* x = input(k);
    for (Index i = 0; i < count; ++i) x[i] = values[rows_[i]];
    const float centre = means_[k] = k == 1 ? gate.centre : mean_of_present(x, count);
    const float scale = k == 1 ? 1 / gate.width : 1;
    for (Index i = 0; i < count; ++i) {
      const float centred = (x[i] - centre) * scale;
      x[i] = centred == centred ? centred : 0;
    }
  }
}

Candidate ObliqueSearch::assess(const float* logit) {
  simd::logistic(logit, count_, 0, 1, 0, shares_.data());
  const Moments whole{floats::sum(score_.data(), count_), 0,
                      floats::sum(curvature_.data(), count_)};
  return whole.with_shares(score_.data(), curvature_.data(), shares_.data(), count_).solve(0);
}

// The step in the inputs' weights. Partners enter by forward selection, as the pivots of a Cholesky
// factor, so only the chosen columns of the normal equations are ever formed.
ObliqueSearch::Values ObliqueSearch::select(const Candidate& fit, const Values& costs,
                                            Values& gains) {
  const Index size = means_.size(), count = count_;
  const float *g = score_.data(), *h = curvature_.data(), *s = shares_.data();
  float *slope = room_.data(), *centred = slope + count, *own = centred + count;
  const float level = fit.level, rise = fit.rise, mean_share = fit.mean_share;
  for (Index i = 0; i < count; ++i) slope[i] = rise * s[i] * (1 - s[i]);
  for (Index i = 0; i < count; ++i) centred[i] = s[i] - mean_share;
  const auto products = [&](float* out, float divisor) {
    for (Index k = 0; k < size; ++k) out[k] = floats::dot(input(k), own, count) / divisor;
  };
  // The leaf's level and rise are refitted too, and are the factor's first two columns.
  Values entries(size * (size + 2)), gradient(size), rest(size);
  const MatrixView<float> factor{entries.data(), size, size + 2, size};
  for (Index i = 0; i < count; ++i) own[i] = h[i] * slope[i];
  products(factor.col(0), std::sqrt(floats::sum(h, count)));
  for (Index i = 0; i < count; ++i) own[i] *= centred[i];
  products(factor.col(1), std::sqrt(floats::dot_square(h, centred, count) + fit.ridge));
  for (Index i = 0; i < count; ++i) own[i] = slope[i] * (g[i] - h[i] * (level + rise * centred[i]));
  products(gradient.data(), 1);
  float* const squares = slope;
  for (Index i = 0; i < count; ++i) squares[i] *= h[i] * squares[i];
  for (Index k = 0; k < size; ++k) {
    rest[k] = floats::dot_square(squares, input(k), count) * (1 + 1e-5f) + kPartnerRidge -
              factor(k, 0) * factor(k, 0) - factor(k, 1) * factor(k, 1) +
              (k < kOwnInputs ? kOwnRidge : 0);
  }

  std::vector<Index> chosen;
  Values solved(size), step(size), bars = costs;
  for (Index j = 0; j < size; ++j) {
    Index k = j;
    if (j >= kOwnInputs) {
      float best = 0;
      for (Index l = 0; l < size; ++l) {
        const float merit = gradient[l] * gradient[l] / (2 * rest[l]) - bars[l];
        if (rest[l] > 0 && merit > best) best = merit, k = l;
      }
      if (best == 0) break;
      if (costs[k] > 0) gains[k] = best + costs[k];
    }
    const float root = std::sqrt(rest[k]), *x = input(k);
    float* column = factor.col(j + 2);
    for (Index i = 0; i < count; ++i) own[i] = squares[i] * x[i];
    products(column, 1);
    solved[j] = gradient[k] / root;
    for (Index l = 0; l < size; ++l) {
      float left = column[l];
      for (Index c = 0; c < j + 2; ++c) left -= factor(l, c) * factor(k, c);
      column[l] = l == k ? root : left / root;
      gradient[l] -= solved[j] * column[l];
      rest[l] -= column[l] * column[l];
    }
    bars[k] = -kNoMerit;
    chosen.push_back(k);
  }
  for (Index j = chosen.size(); j-- > 0;) {
    step[chosen[j]] =
        (solved[j] - floats::dot(factor.col(j + 2), step.data(), size)) / factor(chosen[j], j + 2);
  }
  return step;
}

}  // namespace distboost::trees
