#include "designs/groups.hpp"

namespace distboost {

SparseRows GroupDesign::sparse_rows(Index first, Index rows, RowBuffer& buffer) const {
  buffer = {};
  for_each_entry(first, rows, [&](Index i, Index code, double x) {
    buffer.starts[i] = static_cast<std::int32_t>(code);
    buffer.values[i] = x;
  });
  return {buffer.starts, buffer.values, columns() > 0, 1};
}

void GroupDesign::apply(const double* coefficients, Index first, Index rows, double* out) const {
  for_each_entry(first, rows,
                 [=](Index i, Index code, double x) { out[i] += coefficients[code] * x; });
}

}  // namespace distboost
