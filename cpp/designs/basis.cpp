#include "designs/basis.hpp"

#include <utility>
#include <vector>

#include "simd/pack.hpp"

namespace distboost {
namespace {

template <int kWidth>
void add_fit(SparseRows x, const double* coefficients, Index rows, double* out) {
  x.for_each_run<kWidth>(rows, [=](Index i, Index start, const double* run) {
    simd::Pack total = 0.0;
    simd::for_each_pack(kWidth ? kWidth : x.width, [&](auto at) {
      total += at.valid(at.load(run) * at.load(coefficients + start));
    });
    out[i] += sum(total);
  });
}

}  // namespace

SparseRows BasisDesign::sparse_rows(Index first, Index, RowBuffer&) const {
  return rows_.from_row(first);
}

void BasisDesign::apply(const double* coefficients, Index first, Index rows, double* out) const {
  (rows_.width == kCubic ? add_fit<kCubic> : add_fit<0>)(rows_.from_row(first), coefficients, rows,
                                                         out);
}

void BasisDesign::cross(const double* u, Index first, Index rows, double* sums) const {
  if (rows_.width != kCubic) return Design::cross(u, first, rows, sums);
  // Runs are summed apart by their first column: overlapping vector stores would stall.
  thread_local std::vector<double> zeros;
  zeros.resize(std::max<Index>(zeros.size(), columns() * kCubic));
  double* const buckets = zeros.data();
  rows_.from_row(first).for_each_run<kCubic>(rows, [=](Index i, Index start, const double* run) {
    for (Index c = 0; c < kCubic; c += simd::kLanes) {
      double* sum = buckets + start * kCubic + c;
      store(sum, fma(simd::load(run + c), u[i], simd::load(sum)));
    }
  });
  for (Index start = 0; start + kCubic <= columns(); ++start) {
    for (Index c = 0; c < kCubic; ++c) {
      sums[start + c] += std::exchange(buckets[start * kCubic + c], 0);
    }
  }
}

}  // namespace distboost
