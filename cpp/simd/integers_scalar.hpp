// The baseline integer kernels. Include simd/integers.hpp instead.
#pragma once

namespace distboost::simd {

struct Shorts {
  std::int16_t v[kShorts];
};

struct Ints {
  std::int32_t v[kInts] = {};
};

inline Shorts load(const std::int16_t* values) {
  Shorts x;
  std::memcpy(x.v, values, sizeof x.v);
  return x;
}

// Here the two values of a pair lie half a vector apart, which compilers vectorise best.
inline Shorts repeat_pair(const std::int16_t* pair) {
  Shorts x;
  for (int i = 0; i < kInts; ++i) x.v[i] = pair[0], x.v[kInts + i] = pair[1];
  return x;
}

inline Shorts interleave(const std::int16_t* first, const std::int16_t* second) {
  Shorts x;
  for (int i = 0; i < kInts; ++i) x.v[i] = first[i], x.v[kInts + i] = second[i];
  return x;
}

inline Shorts two_bits(Shorts x, int shift) {
  for (std::int16_t& value : x.v) value = static_cast<std::uint16_t>(value) >> shift & 3;
  return x;
}

inline void add_products(Ints& totals, const Shorts& a, const Shorts& b) {
  for (int i = 0; i < kInts; ++i) totals.v[i] += a.v[i] * b.v[i] + a.v[kInts + i] * b.v[kInts + i];
}

inline void add_to(float* sums, const Ints& x) {
  for (int i = 0; i < kInts; ++i) sums[i] += static_cast<float>(x.v[i]);
}

inline double sum(const Ints& x) {
  std::int64_t total = 0;
  for (const std::int32_t value : x.v) total += value;
  return static_cast<double>(total);
}

inline void prefetch(const void*, int) {}

}  // namespace distboost::simd
