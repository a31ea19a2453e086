#include "designs/groups.hpp"

namespace distboost {

SparseRows GroupDesign::sparse_rows(Index first, Index rows, RowBuffer& buffer) const {
  const std::int32_t* codes = codes_ + first;
  for (Index i = 0; i < rows; ++i) buffer.starts[i] = std::max(codes[i], 0);
  for (Index i = 0; i < rows; ++i) {
    const double value = values_ ? values_[first + i] : 1;
    buffer.values[i] = codes[i] < 0 ? 0 : value;
  }
  return {buffer.starts, buffer.values, columns() > 0, 1};
}

}  // namespace distboost
