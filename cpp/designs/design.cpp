#include "designs/design.hpp"

namespace distboost {
namespace {

template <int kWidth>
void add_products(SparseRows a, SparseRows b, const double* w, Index rows, View out) {
  b.for_each_run<kWidth>(rows, [=](Index i, Index b_start, const double* b_run) {
    if (w[i] == 0) return;
    a.from_row(i).for_each_run<kWidth>(1, [=](Index, Index a_start, const double* a_run) {
      for (Index j = 0; j < (kWidth ? kWidth : b.width); ++j) {
        double* column = &out(a_start, b_start + j);
        const double factor = w[i] * b_run[j];
        for (Index c = 0; c < (kWidth ? kWidth : a.width); ++c) column[c] += factor * a_run[c];
      }
    });
  });
}

}  // namespace

void Design::cross(const double* u, Index first, Index rows, double* sums) const {
  RowBuffer buffer;
  for_each_range(rows, kBlockRows, [&](Index done, Index count) {
    const SparseRows x = sparse_rows(first + done, count, buffer);
    x.for_each_run(count, [=](Index i, Index start, const double* run) {
      for (Index c = 0; c < x.width; ++c) sums[start + c] += run[c] * u[done + i];
    });
  });
}

void gram(const Design& a, const Design& b, const double* w, Index first, Index rows, View out) {
  RowBuffer buffers[2];
  for_each_range(rows, kBlockRows, [&](Index done, Index count) {
    const SparseRows left = a.sparse_rows(first + done, count, buffers[0]);
    const SparseRows right = b.sparse_rows(first + done, count, buffers[1]);
    const bool are_cubic = left.width == 4 && right.width == 4;
    (are_cubic ? add_products<4> : add_products<0>)(left, right, w + done, count, out);
  });
}

}  // namespace distboost
