#include "designs/groups.hpp"

#include <algorithm>

namespace distboost {

SparseRows GroupDesign::sparse_rows(Index first, Index rows, RowBuffer& buffer) const {
  const std::int32_t* codes = codes_ + first;
  for (Index i = 0; i < rows; ++i) buffer.starts[i] = std::max(codes[i], 0);
  // A test in the loop would become a masked load from a null pointer, which is very slow.
  if (values_) {
    std::copy_n(values_ + first, rows, buffer.values);
  } else {
    std::fill_n(buffer.values, rows, 1.0);
  }
  for (Index i = 0; i < rows; ++i) buffer.values[i] = codes[i] < 0 ? 0 : buffer.values[i];
  return {buffer.starts, buffer.values, columns() > 0, 1};
}

}  // namespace distboost
