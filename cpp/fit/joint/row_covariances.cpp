// The part of `Rows` that brings the covariances of dependent responses' locations into REML's
// correction. Without them, the errors that two locations share would count as independent noise.
#include <algorithm>
#include <cmath>

#include "fit/joint/rows.hpp"

namespace distboost::joint {

// Of a posterior standard deviation: the step beside a moving end of the support.
constexpr double kLocalStep = 1e-3;

// With the correlation c, a pair's covariance matrix is 1 - |c| times its diagonal, plus |c| times
// the square of one direction. So one second difference serves, and nothing cancels.
void Rows::add_covariance(const RowBlock& block, int j, int l, const double* covariances) {
  const EvaluatedRows rows = state_.evaluated(block);
  const Index size = block.count, count = state_.parameters();
  Table moved(size, count), above(size, count), below(size, count), room(size, 5);
  Table cache(size, rows.cache.cols);
  double *shares = room.col(0), *lengths = room.col(1);
  const int pair[] = {j, l};
  for (Index i = 0; i < size; ++i) {
    const double product = variances_.col(j)[block.first + i] * variances_.col(l)[block.first + i];
    shares[i] = product > 0 ? std::min(std::abs(covariances[i]) / std::sqrt(product), 1.0) : 0;
    lengths[i] = has_moving_end_ ? kLocalStep : 1;
    for (const int side : {0, 1}) {
      const int k = pair[side];
      const double variance = std::max(variances_.col(k)[block.first + i], 0.0);
      const double sd = std::sqrt(std::min(variance * variance_share(k), largest_variance(k)));
      room.col(2 + side)[i] = side == 1 && covariances[i] < 0 ? -sd : sd;
      lengths[i] = std::min(lengths[i], widest_step(k) / sd);
      // The score jumps to zero at a bound, so no difference may span one.
      const PredictorBounds& bounds = state_.likelihood().bounds(k);
      const double eta = rows.eta(i, k);
      if (!(lengths[i] * sd <= std::min(eta - bounds.lower, bounds.upper - eta))) shares[i] = 0;
    }
  }
  for (const double sign : {1.0, -1.0}) {
    copy(rows.eta, moved.view());
    for (const int side : {0, 1}) {
      for (Index i = 0; i < size; ++i) {
        if (shares[i] > 0) moved.col(pair[side])[i] += sign * lengths[i] * room.col(2 + side)[i];
      }
    }
    state_.likelihood().derivatives(rows.prepared, moved.view(), kAllMoved, cache.view(),
                                    {room.col(4), (sign > 0 ? above : below).view(), {}});
  }
  for (int k = 0; k < count; ++k) {
    if (locations_[k] && !(averaged_[j] && averaged_[l])) continue;
    const double *of_j = second_[j].col(k) + block.first, *of_l = second_[l].col(k) + block.first;
    for (Index i = 0; i < size; ++i) {
      const double a = room.col(2)[i], b = room.col(3)[i], length = lengths[i];
      const double along =
          (above.col(k)[i] + below.col(k)[i] - 2 * rows.score(i, k)) / (length * length);
      const double added = shares[i] * (along - a * a * of_j[i] - b * b * of_l[i]);
      if (std::isfinite(added)) crossed_.col(k)[block.first + i] += added;
    }
  }
}

void Rows::set_covariances(Index first, ConstView covariances) {
  make_room();
  const ParameterSet uncertain = uncertain_locations();
  const int count = state_.parameters();
  state_.for_each_block(uncertain.count() * state_.row_cost(), [&](const RowBlock& block) {
    if (block.first < first || block.first >= first + covariances.rows) return;
    const auto column = [&](int j, int l) {
      return covariances.col(packed(j, l)) + (block.first - first);
    };
    for (int j = 0; j < count; ++j) {
      std::copy_n(column(j, j), block.count, variances_.col(j) + block.first);
      std::fill_n(crossed_.col(j) + block.first, block.count, 0.0);
    }
    for (int j = 0; j < count; ++j) {
      for (int l = 0; l < j && uncertain[j]; ++l) {
        if (uncertain[l]) add_covariance(block, j, l, column(j, l));
      }
    }
  });
}

}  // namespace distboost::joint
