#include "designs/design.hpp"

#include <utility>
#include <vector>

#include "simd/sums.hpp"

namespace distboost {
namespace {

template <int kWidth>
void add_fit(SparseRows x, const double* coefficients, Index rows, double* out) {
  x.for_each_run<kWidth>(rows, [=](Index i, Index start, const double* run) {
    const Index width = kWidth ? kWidth : x.width, whole = width - width % simd::kLanes;
    simd::Pack packs = 0.0;
    for (Index c = 0; c < whole; c += simd::kLanes) {
      packs += simd::load(run + c) * simd::load(coefficients + start + c);
    }
    double total = whole > 0 ? sum(packs) : 0;
    for (Index c = whole; c < width; ++c) total += run[c] * coefficients[start + c];
    out[i] += total;
  });
}

}  // namespace

void Design::apply(const double* coefficients, Index first, Index rows, double* out) const {
  RowBuffer buffer;
  for_each_range(rows, kBlockRows, [&](Index done, Index count) {
    const SparseRows x = sparse_rows(first + done, count, buffer);
    const auto add = x.width == kCubicWidth ? add_fit<kCubicWidth>
                     : x.width == 1         ? add_fit<1>
                                            : add_fit<0>;
    add(x, coefficients, count, out + done);
  });
}

void Design::cross(const double* u, Index first, Index rows, double* sums) const {
  // Cubic runs are summed apart by their first column: overlapping vector stores would stall.
  thread_local std::vector<double> zeros;
  double* buckets = nullptr;
  RowBuffer buffer;
  for_each_range(rows, kBlockRows, [&](Index done, Index count) {
    const SparseRows x = sparse_rows(first + done, count, buffer);
    if (columns() == 1 && x.runs == 1) {
      *sums += dot(x.values, u + done, count);
      return;
    }
    if (x.width != kCubicWidth) {
      return x.for_each_run(count, [=](Index i, Index start, const double* run) {
        for (Index c = 0; c < x.width; ++c) sums[start + c] += run[c] * u[done + i];
      });
    }
    zeros.resize(std::max<Index>(zeros.size(), columns() * kCubicWidth));
    buckets = zeros.data();
    x.for_each_run<kCubicWidth>(count, [=](Index i, Index start, const double* run) {
      for (Index c = 0; c < kCubicWidth; c += simd::kLanes) {
        double* sum = buckets + start * kCubicWidth + c;
        store(sum, fma(simd::load(run + c), u[done + i], simd::load(sum)));
      }
    });
  });
  for (Index start = 0; buckets && start + kCubicWidth <= columns(); ++start) {
    for (Index c = 0; c < kCubicWidth; ++c)
      sums[start + c] += std::exchange(buckets[start * kCubicWidth + c], 0);
  }
}

}  // namespace distboost
