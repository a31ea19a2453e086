// A fixed number of values that is known only at run time. A few need no allocation, so the loops
// of an ordinary model can make them freely.
#pragma once

#include <algorithm>
#include <vector>

#include "base/view.hpp"

namespace distboost {

template <class T, int kInline = 16>
class SmallVector {
 public:
  SmallVector() : size_(0) {}
  // Leaves the values unset.
  explicit SmallVector(Index size) : size_(size), many_(size > kInline ? size : 0) {}
  SmallVector(Index size, const T& value) : SmallVector(size) { std::fill_n(data(), size, value); }
  SmallVector(const SmallVector& other) { *this = other; }
  SmallVector& operator=(const SmallVector& other) {
    size_ = other.size_;
    many_ = other.many_;
    if (many_.empty() && this != &other) std::copy_n(other.few_, size_, few_);
    return *this;
  }

  Index size() const { return size_; }
  T* data() { return size_ > kInline ? many_.data() : few_; }
  const T* data() const { return size_ > kInline ? many_.data() : few_; }
  T& operator[](Index i) { return data()[i]; }
  const T& operator[](Index i) const { return data()[i]; }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }

 private:
  Index size_;
  T few_[kInline];
  std::vector<T> many_;
};

}  // namespace distboost
