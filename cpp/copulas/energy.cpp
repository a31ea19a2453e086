#include "copulas/energy.hpp"

#include <array>

#include "math/constants.hpp"
#include "simd/pack.hpp"

namespace distboost::copulas {
namespace {

using simd::kLanes, simd::Pack;

constexpr Index kPoints = kEnergyPoints, kShifts = kPoints / 2;
static_assert(kPoints % kLanes == 0);

// One response's points, followed by the first half of them again.
using Circle = std::array<float, kPoints + kShifts>;

// In single precision, which doubles the rate of square roots. The coordinates are at most 1.
double mean_distance(const std::vector<Circle>& circles, const double* shift_weights) {
  float sums[kPoints] = {}, further[kPoints] = {};
  const float *a = circles[0].data(), *b = circles[1].data();
  for (Index k = 1; k <= kShifts; ++k) {
    const auto weight = static_cast<float>(shift_weights[k - 1]);
    if (weight == 0) continue;
    for (std::size_t j = 2; j < circles.size(); ++j) {
      const float *c = circles[j].data(), kept = j > 2;
      for (Index i = 0; i < kPoints; ++i) {
        further[i] = kept * further[i] + (c[i] - c[i + k]) * (c[i] - c[i + k]);
      }
    }
    for (Index i = 0; i < kPoints; ++i) {
      const float first = a[i] - a[i + k], second = b[i] - b[i + k];
      sums[i] += weight * std::sqrt(first * first + second * second + further[i]);
    }
  }
  for (Index half = kPoints / 2; half >= 8; half /= 2) {
    for (Index i = 0; i < half; ++i) sums[i] += sums[i + half];
  }
  double total = 0;
  for (Index i = 0; i < 8; ++i) total += sums[i];
  return total / kPoints;
}

// Adds what point i makes with each earlier one. `squares` is room for the third response on.
[[gnu::noinline]] void add_pairs(Index i, MatrixView<const float> x, const float* miss,
                                 float weight, float* __restrict squares, float* __restrict sums) {
  for (Index j = 2; j < x.cols; ++j) {
    const float *c = x.col(j), kept = j > 2;
    for (Index k = 0; k < i; ++k) squares[k] = kept * squares[k] + (c[k] - c[i]) * (c[k] - c[i]);
  }
  const float *a = x.col(0), *b = x.col(1);
  for (Index k = 0; k < i; ++k) {
    const float first = a[k] - a[i], second = b[k] - b[i];
    sums[k] +=
        weight * (miss[k] + miss[i] - std::sqrt(first * first + second * second + squares[k]));
  }
}

}  // namespace

void energy_scores(const std::vector<ConstView>& points, ConstView y, const double* shift_weights,
                   double* out) {
  std::vector<Circle> circles(points.size());
  std::vector<double> centres(points.size());
  for (Index row = 0; row < y.rows; ++row) {
    double squares[kPoints] = {}, unit = std::numeric_limits<double>::min();
    for (Index j = 0; j < y.cols; ++j) {
      const double* x = points[j].col(row);
      Pack total = 0.0, reach = 0.0;
      for (Index i = 0; i < kPoints; i += kLanes) {
        const Pack own = simd::load(x + i);
        total += own, reach += abs(own - x[0]);
        store(squares + i, simd::load(squares + i) + square(own - y(row, j)));
      }
      centres[j] = sum(total) / kPoints, unit += sum(reach);
    }
    Pack misses = 0.0;
    for (Index i = 0; i < kPoints; i += kLanes) misses += sqrt(simd::load(squares + i));
    for (Index j = 0; j < y.cols; ++j) {
      const double *x = points[j].col(row), centre = centres[j], inverse = 1 / unit;
      float* circle = circles[j].data();
      for (Index i = 0; i < kPoints; ++i) circle[i] = static_cast<float>((x[i] - centre) * inverse);
      std::copy_n(circle, kShifts, circle + kPoints);
    }
    out[row] = sum(misses) / kPoints - unit * mean_distance(circles, shift_weights) / 2;
  }
}

// Half the mean of |X - y| + |X' - y| - |X - X'|. That is never negative, and zero for a point at
// y, so a score near zero keeps its digits.
void weighted_energy_scores(const std::vector<ConstView>& points, ConstView weights, ConstView y,
                            double* out) {
  const Index room = weights.rows;
  std::vector<Index> places(room);
  std::vector<float> floats(room * (y.cols + 4));
  float *miss = floats.data(), *weight = miss + room, *sums = weight + room;
  float *squares = sums + room, *x = squares + room;
  for (Index row = 0; row < y.rows; ++row) {
    Index count = 0;
    double unit = 0, total = 0;
    for (Index i = 0; i < weights.rows; ++i) {
      double size = 0;
      for (Index j = 0; j < y.cols; ++j) size += std::abs(points[j](i, row) - y(row, j));
      if (size == 0 || weights(i, row) == 0) continue;
      places[count++] = i, unit += size, total += weights(i, row);
    }
    std::fill(floats.begin(), floats.end(), 0.0f);
    for (Index i = 0; i < count; ++i) {
      for (Index j = 0; j < y.cols; ++j) {
        const float own = x[j * room + i] = (points[j](places[i], row) - y(row, j)) / unit;
        miss[i] += own * own;
      }
      miss[i] = std::sqrt(miss[i]), weight[i] = weights(places[i], row) / total;
    }
    for (Index i = 1; i < count; ++i)
      add_pairs(i, {x, count, y.cols, room}, miss, weight[i], squares, sums);
    double score = 0;
    for (Index i = 0; i < count; ++i) score += weight[i] * (double{weight[i]} * miss[i] + sums[i]);
    out[row] = unit == math::kInfinity ? unit : score * unit * total * total;
  }
}

}  // namespace distboost::copulas
