#include "trees/oblique.hpp"

#include <algorithm>
#include <cmath>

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

}  // namespace

bool ObliqueSearch::tilt(Candidate& split, const RowRanges& batch, LeafRows leaf,
                         const std::vector<Partner>& partners) {
  gather(split.gate, batch, leaf, partners);
  if (inputs_.rows() < 4 * inputs_.cols()) return false;
  const Index size = inputs_.cols();
  Eigen::VectorXf weights = Eigen::VectorXf::Unit(size, 1), gains = Eigen::VectorXf::Zero(size);
  Eigen::VectorXf costs = gains;
  for (Index k = kOwnInputs; k < size; ++k) costs[k] = partners[k - kOwnInputs].cost;
  Candidate best = assess(inputs_.col(1));
  const float first_gain = best.gain;
  for (int iteration = 0; iteration < kIterations && best.gain > 0; ++iteration) {
    Eigen::VectorXf new_gains = gains;
    const Eigen::VectorXf step = select(best, costs, new_gains);
    if (!(new_gains.sum() > 0)) break;
    const float price = (new_gains.array() > 0).select(costs, 0).sum();
    bool has_moved = false;
    for (float share = 1; share > 0.2f && !has_moved; share /= 2) {
      const Eigen::VectorXf trial = weights + share * step;
      if (!(trial[1] > kLeastOwnWeight)) continue;
      const Candidate fit = assess(inputs_ * trial);
      has_moved = fit.gain > best.gain + price;
      if (has_moved) best = fit, weights = trial, gains = new_gains;
    }
    if (!has_moved) break;
    costs = (gains.array() > 0).select(0, costs);
  }
  if (!(gains.sum() > 0)) return false;

  Gate& gate = split.gate;
  gate.width /= weights[1];
  gate.centre -= weights[0] * gate.width;
  gains *= (best.gain - first_gain) / gains.sum();
  for (Index k = kOwnInputs; k < size; ++k) {
    if (weights[k] == 0) continue;
    gate.tilts.push_back({partners[k - kOwnInputs].feature, means_[k], 1. / weights[k], gains[k]});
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
  score_.conservativeResize(count), curvature_.conservativeResize(count);
  inputs_.resize(count, kOwnInputs + partners.size());
  means_.resize(inputs_.cols());
  inputs_.col(0).setOnes();
  for (Index k = 1; k < inputs_.cols(); ++k) {
    const float* values = k == 1 ? own : features_[partners[k - kOwnInputs].feature].values();
    auto x = inputs_.col(k).array();
    for (Index i = 0; i < count; ++i) x[i] = values[rows_[i]];
    if (k == 1) {
      x = (x - static_cast<float>(gate.centre)) / static_cast<float>(gate.width);
      continue;
    }
    means_[k] = x.sum() / count;
    if (!std::isnan(means_[k])) {
      x -= means_[k];
      continue;
    }
    means_[k] = (x == x).select(x, 0).sum() / std::max<Index>((x == x).count(), 1);
    x = (x == x).select(x - means_[k], 0);
  }
}

Candidate ObliqueSearch::assess(const Eigen::VectorXf& logit) {
  shares_.resize(logit.size());
  simd::logistic(logit.data(), logit.size(), 0, 1, 0, shares_.data());
  return Moments{score_.sum(), (score_ * shares_).sum(), curvature_.sum(),
                 (curvature_ * shares_).sum(), (curvature_ * shares_.square()).sum()}
      .solve(0);
}

// The step in the inputs' weights. Partners enter by forward selection, as the pivots of a Cholesky
// factor, so only the chosen columns of the normal equations are ever formed.
Eigen::VectorXf ObliqueSearch::select(const Candidate& fit, const Eigen::VectorXf& costs,
                                      Eigen::VectorXf& gains) {
  const Index size = inputs_.cols();
  const Eigen::ArrayXf slope = fit.rise * shares_ * (1 - shares_), weighted = curvature_ * slope;
  const Eigen::ArrayXf centred = shares_ - fit.mean_share, squares = weighted * slope;
  const auto products = [&](const Eigen::ArrayXf& column) -> Eigen::VectorXf {
    return inputs_.transpose() * column.matrix();
  };
  // The leaf's level and rise are refitted too, and are the factor's first two columns.
  Eigen::MatrixXf factor = Eigen::MatrixXf::Zero(size, size + 2);
  factor.col(0) = products(weighted) / std::sqrt(curvature_.sum());
  factor.col(1) =
      products(weighted * centred) / std::sqrt((curvature_ * centred.square()).sum() + fit.ridge);
  Eigen::VectorXf gradient =
      products(slope * (score_ - curvature_ * (fit.level + fit.rise * centred)));
  Eigen::ArrayXf rest(size);
  for (Index k = 0; k < size; ++k) rest[k] = (squares * inputs_.col(k).array().square()).sum();
  rest = rest * (1 + 1e-5f) + kPartnerRidge - factor.leftCols(2).rowwise().squaredNorm().array();
  rest.head(kOwnInputs) += kOwnRidge;

  std::vector<Index> chosen;
  Eigen::VectorXf solved(size), step = Eigen::VectorXf::Zero(size);
  Eigen::ArrayXf merits, bars = costs;
  for (Index j = 0; j < size; ++j) {
    Index k = j;
    if (j >= kOwnInputs) {
      merits = (rest > 0).select(gradient.array().square() / (2 * rest) - bars, kNoMerit);
      if (!(merits.maxCoeff(&k) > 0)) break;
      if (costs[k] > 0) gains[k] = merits[k] + costs[k];
    }
    const float root = std::sqrt(rest[k]);
    auto column = factor.col(j + 2);
    column = products(squares * inputs_.col(k).array());
    column -= factor.leftCols(j + 2) * factor.row(k).head(j + 2).transpose();
    column /= root;
    column[k] = root;
    solved[j] = gradient[k] / root;
    gradient -= solved[j] * column;
    rest -= column.array().square();
    bars[k] = -kNoMerit;
    chosen.push_back(k);
  }
  for (Index j = chosen.size(); j-- > 0;) {
    step[chosen[j]] = (solved[j] - factor.col(j + 2).dot(step)) / factor(chosen[j], j + 2);
  }
  return step;
}

}  // namespace distboost::trees
