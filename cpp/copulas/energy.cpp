#include "copulas/energy.hpp"

#include <array>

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

}  // namespace distboost::copulas
