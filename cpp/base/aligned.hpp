// Vectors and tables that start on a cache line. Otherwise every other vector load straddles two.
#pragma once

#include <new>
#include <vector>

#include "base/view.hpp"

namespace distboost {

template <class T>
struct LineAllocator {
  using value_type = T;
  static constexpr std::align_val_t kLine{64};

  LineAllocator() = default;
  template <class U>
  LineAllocator(const LineAllocator<U>&) {}

  T* allocate(std::size_t count) { return static_cast<T*>(operator new(count * sizeof(T), kLine)); }
  void deallocate(T* values, std::size_t) { operator delete(values, kLine); }
  bool operator==(const LineAllocator&) const { return true; }
  bool operator!=(const LineAllocator&) const { return false; }
};

template <class T>
using Aligned = std::vector<T, LineAllocator<T>>;

// A column-major matrix that owns its values, unless it is lent room for `size(rows, cols)`.
class Table {
 public:
  Table(Index rows, Index cols, double* lent = nullptr)
      : rows_(rows),
        cols_(cols),
        stride_(size(rows, 1)),
        lent_(lent),
        values_(lent ? 0 : stride_ * cols) {}
  static Index size(Index rows, Index cols) { return (rows + 7) / 8 * 8 * cols; }
  View view() { return {col(0), rows_, cols_, stride_}; }
  ConstView view() const { return {col(0), rows_, cols_, stride_}; }
  double* col(Index j) { return (lent_ ? lent_ : values_.data()) + j * stride_; }
  const double* col(Index j) const { return (lent_ ? lent_ : values_.data()) + j * stride_; }

 private:
  Index rows_;
  Index cols_;
  Index stride_;
  double* lent_;
  Aligned<double> values_;
};

}  // namespace distboost
