// Column-major views of memory that the caller owns. Free of Eigen, so cheap to include.
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

namespace distboost {

using Index = std::ptrdiff_t;

// Rows are worked on, and summed, in blocks of this many, so no result depends on the thread count.
inline constexpr Index kBlockRows = 256;

inline Index block_count(Index rows, Index longest = kBlockRows) {
  return (rows + longest - 1) / longest;
}

// Calls `visit(first, count)` on `rows` rows in order, at most `longest` at a time.
template <class Visit>
void for_each_range(Index rows, Index longest, Visit visit) {
  for (Index first = 0; first < rows; first += longest)
    visit(first, std::min(longest, rows - first));
}

// Calls `kernel(offset, width)` on groups of `count` vectors, with the width as a compile-time
// constant, so that one pass over the rows serves as many vectors as the registers hold.
template <int kWidth = 5, class Kernel>
void in_groups(int count, const Kernel& kernel, int offset = 0) {
  for (; offset + kWidth <= count; offset += kWidth) {
    kernel(offset, std::integral_constant<int, kWidth>{});
  }
  if constexpr (kWidth > 1) in_groups<kWidth - 1>(count, kernel, offset);
}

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

// Fills `to`, unless it is absent, from the first rows and columns of `from`.
inline void copy(ConstView from, View to) {
  for (Index j = 0; to && j < to.cols; ++j) std::copy_n(from.col(j), to.rows, to.col(j));
}

struct Weights {
  const double* values;  // Rows of weight zero affect nothing.
  Index rows;
  double total;
};

}  // namespace distboost
