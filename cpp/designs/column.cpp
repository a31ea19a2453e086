#include "designs/column.hpp"

#include "simd/sums.hpp"

namespace distboost {

template <class Visit>
void ColumnDesign::for_each_value(Index first, Index rows, Visit visit) const {
  const auto each = [=](auto value) {
    for (Index i = 0; i < rows; ++i) visit(i, value(first + i));
  };
  if (doubles_) return each([x = doubles_](Index row) { return x[row]; });
  if (!integers_) return each([](Index) { return 1.0; });
  if (!fill_) return each([x = integers_](Index row) { return x[row]; });
  each([x = integers_, fill = *fill_](Index row) {
    const double value = x[row];
    return value == kMissingCall ? fill : value;
  });
}

const double* ColumnDesign::read(Index first, Index rows, double* __restrict buffer) const {
  if (doubles_) return doubles_ + first;
  for_each_value(first, rows, [=](Index i, double x) { buffer[i] = x; });
  return buffer;
}

SparseRows ColumnDesign::sparse_rows(Index first, Index rows, RowBuffer& buffer) const {
  std::fill_n(buffer.starts, rows, 0);
  return {buffer.starts, read(first, rows, buffer.values), 1, 1};
}

void ColumnDesign::apply(const double* coefficients, Index first, Index rows, double* out) const {
  const double slope = coefficients[0];
  for_each_value(first, rows, [=](Index i, double x) { out[i] += slope * x; });
}

void ColumnDesign::cross(const double* u, Index first, Index rows, double* sums) const {
  alignas(64) double buffer[4 * kBlockRows];
  for_each_range(rows, 4 * kBlockRows, [&](Index done, Index count) {
    *sums += dot(read(first + done, count, buffer), u + done, count);
  });
}

}  // namespace distboost
