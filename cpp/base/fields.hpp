// Values as one vector of doubles, for another process. A class lists its fields once, and that
// list both writes and reads them.
#pragma once

#include <bitset>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include "base/small_vector.hpp"

namespace distboost {

class Fields {
 public:
  Fields() = default;
  // Reads `size` values, which must outlive it.
  Fields(const double* values, Index size) : next_(values), end_(values + size) {}

  const std::vector<double>& written() const { return written_; }

  template <class... T>
  void operator()(T&&... fields) {
    (share(fields), ...);
  }

  template <class T>
  T read() {
    T value{};
    share(value);
    return value;
  }

  template <class T>
  void each(T* values, Index size) {
    for (Index i = 0; i < size; ++i) share(values[i]);
  }

 private:
  // What is const is only written.
  template <class T>
  std::enable_if_t<std::is_arithmetic_v<T> || std::is_enum_v<T>> share(T& value) {
    using Plain = std::conditional_t<std::is_floating_point_v<T>, double, Index>;
    if (!end_) return written_.push_back(static_cast<Plain>(value));
    if (next_ == end_) throw std::invalid_argument("a message is cut short");
    if constexpr (!std::is_const_v<T>) value = static_cast<T>(static_cast<Plain>(*next_++));
  }

  template <class T>
  void share(std::vector<T>& values) {
    values.resize(length(values.size()));
    each(values.data(), values.size());
  }

  void share(SmallVector<double>& values) {
    if (const Index size = length(values.size()); end_) values = SmallVector<double>(size);
    each(values.data(), values.size());
  }

  template <std::size_t kSize>
  void share(std::bitset<kSize>& set) {
    std::vector<int> members;
    for (std::size_t k = 0; k < kSize; ++k) {
      if (set[k]) members.push_back(k);
    }
    share(members);
    set.reset();
    for (const int k : members) set.set(k);
  }

  Index length(Index size) {
    share(size);
    if (end_ && (size < 0 || size > end_ - next_)) throw std::invalid_argument("a wrong length");
    return size;
  }

  std::vector<double> written_;
  const double *next_ = nullptr, *end_ = nullptr;
};

}  // namespace distboost
