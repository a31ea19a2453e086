#include "fit/joint/left_out.hpp"

#include <algorithm>
#include <cmath>

#include "math/solve_small.hpp"
#include "simd/sums.hpp"

namespace distboost::joint {
namespace {

using simd::Pack;

// Of a score when its row is left out, in standard deviations.
constexpr double kMostChange = 10;
// A row's system is solved in full for this many predictors at most, as its cost is cubic.
constexpr int kMostSolved = 16;

// Of a row's weight, the part that is left out.
double left_out(const Rows& rows, Index row) {
  const double weight = rows.state().weights().values[row];
  return rows.weights_are_counts() ? std::min(weight, 1.0) : weight;
}

// Writes to the direction the s with (I - VH) s = -Vg, for the covariance V and a row's own scores
// g and information H.
void solve_steps(Rows& rows, Index first, ConstView covariances) {
  const int count = rows.state().parameters();
  const ConstView information = rows.information().columns(), scores = rows.state().score();
  SmallVector<Pack, 64> system(count * count), shift(count);
  simd::for_each_pack(covariances.rows, [&](auto at) {
    const Pack weight = at.load(rows.state().weights().values + first);
    const simd::Mask is_used = weight > 0.0;
    const Pack part = rows.weights_are_counts() ? min(weight, 1.0) : weight, inverse = 1.0 / weight;
    for (int k = 0; k < count; ++k) {
      shift[k] = 0.0;
      for (int l = 0; l < count; ++l) system[k * count + l] = double(k == l);
      for (int j = 0; j < count; ++j) {
        const Pack variance = part * at.load(covariances.col(packed(k, j))),
                   share = variance * inverse;
        shift[k] -= variance * at.load(scores.col(j) + first);
        for (int l = 0; l < count; ++l) {
          system[k * count + l] -= share * at.load(information.col(packed(j, l)) + first);
        }
      }
    }
    solve_small(system.data(), shift.data(), count);
    for (int k = 0; k < count; ++k) {
      at.store(rows.direction().col(k) + first, select(is_used, shift[k], 0.0));
    }
  });
}

// Likewise, but s is the best multiple of Vg.
void scale_steps(Rows& rows, Index first, ConstView covariances) {
  const Index size = covariances.rows;
  const ConstView scores = rows.state().score().middle_rows(first, size);
  const View steps = rows.direction().middle_rows(first, size);
  double slopes[kBlockRows] = {}, curvatures[kBlockRows];
  for (int k = 0; k < steps.cols; ++k) {
    double* step = steps.col(k);
    std::fill_n(step, size, 0.0);
    for (int l = 0; l < steps.cols; ++l) {
      const double *covariance = covariances.col(packed(k, l)), *score = scores.col(l);
      for (Index i = 0; i < size; ++i) step[i] += covariance[i] * score[i];
    }
    for (Index i = 0; i < size; ++i) slopes[i] += step[i] * scores(i, k);
  }
  rows.information().along(first, steps, curvatures);
  for (Index i = 0; i < size; ++i) {
    const double weight = rows.state().weights().values[first + i];
    const double part = left_out(rows, first + i);
    const double leverage = part / weight * curvatures[i] / slopes[i];
    slopes[i] = -part / std::max(1 - leverage, 1e-3);
  }
  for (int k = 0; k < steps.cols; ++k) {
    for (Index i = 0; i < size; ++i) steps(i, k) *= slopes[i];
  }
}

void find_steps(Rows& rows, const Products& products, const RowCovariance& covariance) {
  const int count = rows.state().parameters(), entries = packed_size(count);
  const auto find = rows.information().form() || count > kMostSolved ? scale_steps : solve_steps;
  rows.direction();
  products.for_each_wave(covariance, kBlockRows, [&](Index first, ConstView all) {
    const Index size = all.rows;
    rows.state().pool().for_each(block_count(size), 5.0 * kBlockRows * entries, [&](Index b, int) {
      const Index done = b * kBlockRows;
      find(rows, first + done, all.middle_rows(done, std::min(kBlockRows, size - done)));
    });
    for (int k = 0; k < count; ++k) {
      std::copy_n(all.col(packed(k, k)), size, rows.variances().col(k) + first);
    }
  });
}

}  // namespace

std::vector<double> left_out_sums(Rows& rows, const Products& products,
                                  const RowCovariance& covariance) {
  find_steps(rows, products, covariance);
  FitState& state = rows.state();
  const int count = state.parameters();
  std::vector<double> totals(count + 1);
  const auto add_block = [&](const RowBlock& block, double* sums) {
    const EvaluatedRows own = state.evaluated(block);
    Table cache(block.count, own.cache.cols), room(block.count, count + 1);
    const View eta = room.view().middle_cols(0, count), scores = block.of(rows.direction());
    for (int k = 0; k < count; ++k) {
      const PredictorBounds& bounds = state.likelihood().bounds(k);
      for (Index i = 0; i < block.count; ++i) {
        const double step = scores(i, k), most = bounds.max_step;
        // A new row is predicted at the bound, and pays no penalty.
        eta(i, k) = bounds.constrained(own.eta(i, k) +
                                       (std::isfinite(step) ? std::clamp(step, -most, most) : 0));
      }
    }
    state.likelihood().derivatives(own.prepared, eta, kAllMoved, cache.view(),
                                   {room.col(count), scores, {}});
    const double* weights = state.weights().values + block.first;
    sums[count] = state.held_out_risk(weights, room.col(count), block.count);
    for (int k = 0; k < count; ++k) {
      // The step is poor for a row of great leverage, which must not speak for all.
      const double most = kMostChange * std::sqrt(rows.mean_information(k));
      simd::for_each_pack(block.count, [&](auto at) {
        const Pack fitted = at.load(own.score.col(k));
        const Pack change = finite_or_zero(at.load(scores.col(k)) - fitted);
        at.store(scores.col(k), fitted + simd::clamp(change, -most, most));
      });
      sums[k] = weighted_sum(weights, scores.col(k), block.count);
    }
  };
  state.sum_blocks(2 * state.row_cost(), totals.data(), count + 1, add_block);
  return totals;
}

LeftOut leave_one_out(Rows& rows, const Products& products, const RowCovariance& covariance) {
  const int count = rows.state().parameters();
  Parts* const parts = rows.state().parts();
  const std::vector<double> totals =
      parts ? parts->ask(Pass::kVariances, products.variances_message(covariance, true)).totals
            : left_out_sums(rows, products, covariance);
  LeftOut out{totals.at(count), rows.state().zeros()};
  for (int k = 0; k < count; ++k) out.shifts[k] = totals[k] / rows.total_information(k);
  return out;
}

}  // namespace distboost::joint
