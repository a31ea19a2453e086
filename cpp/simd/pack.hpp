// Pack with its functions, and the loop that takes rows a pack at a time.
#pragma once

#include "simd/doubles.hpp"
#include "simd/exponential.hpp"

namespace distboost::simd {
inline namespace DISTBOOST_SET {

// Where one pack lies in a run of rows.
struct WholePack {
  Index first;
  Pack load(const double* values) const { return simd::load(values + first); }
  void store(double* values, Pack x) const { simd::store(values + first, x); }
  Pack valid(Pack x) const { return x; }
};

// The last rows of a run. Spare lanes repeat the first row, so they hold nothing out of range.
// This is rare, and out of line so that each kernel's second copy is small.
struct PartialPack {
  Index first;
  Index count;
  Pack load(const double* values) const { return load_first(values + first, count); }
  void store(double* values, Pack x) const { store_first(values + first, count, x); }
  // Zeroes the spare lanes, for sums.
  Pack valid(Pack x) const {
    static constexpr double kPlaces[] = {0, 1, 2, 3, 4, 5, 6, 7};
    return select(simd::load(kPlaces) < static_cast<double>(count), x, 0.0);
  }

 private:
  [[gnu::noinline, gnu::pure]] static Pack load_first(const double* values, Index count) {
    Pack x = values[0];
    for (Index i = 1; i < count; ++i) x.v[i] = values[i];
    return x;
  }
  [[gnu::noinline]] static void store_first(double* values, Index count, Pack x) {
    for (Index i = 0; i < kLanes; ++i) {
      if (i < count) values[i] = x[i];
    }
  }
};

// Either of those.
struct AnyPack {
  Index first;
  Index count;
  Pack load(const double* values) const {
    return is_whole() ? WholePack{first}.load(values) : PartialPack{first, count}.load(values);
  }
  void store(double* values, Pack x) const {
    is_whole() ? WholePack{first}.store(values, x) : PartialPack{first, count}.store(values, x);
  }
  bool is_whole() const { return __builtin_expect(count >= kLanes, 1); }
};

// Compiles a kernel once and not twice, where a test at each load and store does not count.
template <class Kernel>
void for_each_costly_pack(Index rows, Kernel kernel) {
  for (Index first = 0; first < rows; first += kLanes) kernel(AnyPack{first, rows - first});
}

// Calls `kernel(at)` for each pack of `rows` rows; `at` is a WholePack or a PartialPack.
template <class Kernel>
[[gnu::always_inline]] inline void for_each_pack(Index rows, Kernel kernel) {
  Index first = 0;
  for (; first + kLanes <= rows; first += kLanes) kernel(WholePack{first});
  if (first < rows) kernel(PartialPack{first, rows - first});
}

}  // namespace DISTBOOST_SET
}  // namespace distboost::simd
