#include "fit/loss.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "simd/pack.hpp"

namespace distboost::trees {
namespace {

// An impossible row counts as this far below the floor, so that the others still decide.
constexpr double kHuge = 1e300;

}  // namespace

double Loss::risk(const RowRanges& rows, const Predictors& predictors, ThreadPool& pool) {
  return derivatives(rows, predictors, {}, nullptr, pool);
}

double Loss::derivatives(const RowRanges& rows, const Predictors& predictors, View scores,
                         double* curvature, ThreadPool& pool) {
  const bool is_callback = observations_.likelihood->is_callback();
  const RowRanges blocks = is_callback ? rows : cut(rows, kBlockRows);
  const double nanoseconds = 4.0 * kBlockRows * observations_.likelihood->parameters();
  std::vector<double> risks(blocks.size());
  scratch_.resize(pool.size());
  pool.for_each(static_cast<Index>(blocks.size()), is_callback ? 0 : nanoseconds,
                [&](Index i, int thread) {
                  risks[i] = evaluate(blocks[i], predictors, scores, curvature, scratch_[thread]);
                });
  return std::accumulate(risks.begin(), risks.end(), 0.0);
}

double Loss::evaluate(const RowRange& range, const Predictors& predictors, View scores,
                      double* curvature, std::vector<double>& scratch) const {
  const Likelihood& likelihood = *observations_.likelihood;
  const Index rows = range.count, k = likelihood.parameters(), cached = likelihood.cache_columns();
  scratch.resize(std::max<std::size_t>(scratch.size(), rows * (3 * k + cached + 1)));
  const View all{scratch.data(), rows, 3 * k + cached + 1, rows};
  const View eta = all.middle_cols(1, k);
  const RowDerivatives out{all.data, all.middle_cols(1 + k, k), all.middle_cols(1 + 2 * k, k)};
  const ConstView prepared = observations_.prepared.middle_rows(range.first, rows);
  const double* weights = observations_.weights + range.first;
  predictors(range, eta);
  if (scores) {
    likelihood.derivatives(prepared, eta, kAllMoved, all.middle_cols(1 + 3 * k, cached), out);
  } else {
    likelihood.log_likelihood(prepared, eta, kAllMoved, {}, out.log_likelihood);
  }

  using simd::Pack;
  const RobustLoss robust = observations_.robust;
  Pack total = 0.0;
  simd::for_each_pack(rows, [&](auto at) {
    Pack value = at.load(out.log_likelihood), weight = at.load(weights), pull = weight;
    if (!simd::all(value > robust.floor)) {
      const Pack shortfall = simd::max(simd::min(kHuge, robust.floor - value), 0.0);
      value = simd::max(robust.floor, value) -
              robust.softness * simd::log1p(shortfall / robust.softness);
      pull = weight / (1.0 + shortfall / robust.softness);
    }
    total += at.valid(weight * value);
    const auto write = [&](const double* from, double* to) {
      const Pack weighted = pull * at.load(from);
      at.store(to + range.offset, simd::select(simd::abs(weighted) < kHuge, weighted, 0.0));
    };
    for (Index j = 0; j < scores.cols; ++j) write(out.score.col(j), scores.col(j));
    if (scores) write(out.curvature.col(scores.cols - 1), curvature);
  });
  return -simd::sum(total);
}

}  // namespace distboost::trees
