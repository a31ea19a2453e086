#include "math/floats.hpp"

#include "simd/floats.hpp"

namespace distboost::floats {
namespace {

using simd::Floats, simd::kFloatLanes;

// Of `term(load)`, where `load(column)` gives some rows. One sum would wait on its own additions.
template <class Term>
float sum_of(Index rows, Term term) {
  Floats sums[4] = {};
  Index i = 0;
  const auto vector = [&](const float* column) { return simd::load(column + i); };
  while (i + 4 * kFloatLanes <= rows) {
    for (Floats& own : sums) own += term(vector), i += kFloatLanes;
  }
  for (; i + kFloatLanes <= rows; i += kFloatLanes) sums[0] += term(vector);
  float total = simd::sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
  for (; i < rows; ++i) total += term([&](const float* column) { return column[i]; });
  return total;
}

}  // namespace

float sum(const float* a, Index rows) {
  return sum_of(rows, [=](auto load) { return load(a); });
}

float dot(const float* a, const float* b, Index rows) {
  return sum_of(rows, [=](auto load) { return load(a) * load(b); });
}

float dot_square(const float* a, const float* b, Index rows) {
  return sum_of(rows, [=](auto load) { return load(a) * load(b) * load(b); });
}

void combine(MatrixView<const float> a, const float* b, float* __restrict out) {
  std::fill_n(out, a.rows, 0.f);
  Index j = 0;
  for (; j + 4 <= a.cols; j += 4) {
    const float *p = a.col(j), *q = p + a.stride, *r = q + a.stride, *s = r + a.stride;
    for (Index i = 0; i < a.rows; ++i) {
      out[i] += (b[j] * p[i] + b[j + 1] * q[i]) + (b[j + 2] * r[i] + b[j + 3] * s[i]);
    }
  }
  for (; j < a.cols; ++j) {
    for (Index i = 0; i < a.rows; ++i) out[i] += b[j] * a(i, j);
  }
}

}  // namespace distboost::floats
