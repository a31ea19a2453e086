// Column-major views of memory that the caller owns. Free of Eigen, so cheap to include.
#pragma once

#include <cstddef>

namespace distboost {

using Index = std::ptrdiff_t;

// Rows are worked on, and summed, in blocks of this many, so no result depends on the thread count.
inline constexpr Index kBlockRows = 256;

inline Index block_count(Index rows) { return (rows + kBlockRows - 1) / kBlockRows; }

template <class T>
struct MatrixView {
  T* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index stride = 0;  // From one column to the next.

  explicit operator bool() const { return data != nullptr; }
  operator MatrixView<const T>() const { return {data, rows, cols, stride}; }

  T* col(Index j) const { return data + j * stride; }
  T& operator()(Index i, Index j) const { return data[i + j * stride]; }

  // Parts of an absent view are absent.
  MatrixView middle_rows(Index first, Index count) const {
    return {data ? data + first : nullptr, count, cols, stride};
  }
  MatrixView middle_cols(Index first, Index count) const {
    return {data ? col(first) : nullptr, rows, count, stride};
  }
};

using View = MatrixView<double>;
using ConstView = MatrixView<const double>;

}  // namespace distboost
