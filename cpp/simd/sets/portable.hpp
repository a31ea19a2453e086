// Any processor: vectors of 16 bytes, and loops that compilers vectorise.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

namespace distboost::simd {
inline namespace portable {
namespace native {

using Doubles [[gnu::vector_size(16)]] = double;
using Floats [[gnu::vector_size(16)]] = float;
using Truths = decltype(Doubles{} < Doubles{});

inline Doubles fma(Doubles a, Doubles b, Doubles c) { return a * b + c; }
inline Floats fma(Floats a, Floats b, Floats c) { return a * b + c; }
inline Doubles sqrt(Doubles x) { return Doubles{std::sqrt(x[0]), std::sqrt(x[1])}; }
// Both return `a` if either is NaN.
inline Doubles min(Doubles a, Doubles b) { return b < a ? b : a; }
inline Doubles max(Doubles a, Doubles b) { return b > a ? b : a; }
inline Floats clamp(Floats x, float most) { return x > most ? most : x < -most ? -most : x; }

inline Truths less(Doubles a, Doubles b) { return a < b; }
inline Truths less_equal(Doubles a, Doubles b) { return a <= b; }
inline Truths equal(Doubles a, Doubles b) { return a == b; }
inline Doubles select(Truths mask, Doubles yes, Doubles no) { return mask ? yes : no; }
inline bool any(Truths mask) { return mask[0] | mask[1]; }
inline bool all(Truths mask) { return mask[0] & mask[1]; }

}  // namespace native

// Eight pairs of int16, and a total for each pair. Here a pair's values lie half a vector apart.
struct Shorts {
  std::int16_t v[16];
};
struct Ints {
  std::int32_t v[8] = {};
};

inline Shorts repeat_pair(const std::int16_t* pair) {
  Shorts x;
  for (int i = 0; i < 8; ++i) x.v[i] = pair[0], x.v[8 + i] = pair[1];
  return x;
}

// Pairs eight values of each.
inline Shorts interleave(const std::int16_t* first, const std::int16_t* second) {
  Shorts x;
  for (int i = 0; i < 8; ++i) x.v[i] = first[i], x.v[8 + i] = second[i];
  return x;
}

inline Shorts two_bits(Shorts x, int shift) {
  for (std::int16_t& value : x.v) value = static_cast<std::uint16_t>(value) >> shift & 3;
  return x;
}

inline void add_products(Ints& totals, const Shorts& a, const Shorts& b) {
  for (int i = 0; i < 8; ++i) totals.v[i] += a.v[i] * b.v[i] + a.v[8 + i] * b.v[8 + i];
}

// Bytes of four two-bit codes each, and a total in 16 bits for every two.
struct Bytes {
  std::uint8_t v[32];
};
struct ByteTotals {
  std::int16_t v[16] = {};
};

// The code that starts `shift` bits into each byte picks a byte of `table`. Code 3 picks zero.
inline Bytes decode(Bytes codes, int shift, std::uint32_t table) {
  const std::uint8_t of[] = {std::uint8_t(table), std::uint8_t(table >> 8),
                             std::uint8_t(table >> 16)};
  for (std::uint8_t& own : codes.v) {
    const std::uint8_t code = own >> shift & 3;
    own = (code == 0) * of[0] + (code == 1) * of[1] + (code == 2) * of[2];
  }
  return codes;
}

inline void add_products(ByteTotals& totals, const Bytes& a, const std::int8_t* b) {
  for (int i = 0; i < 16; ++i) totals.v[i] += a.v[i] * b[i] + a.v[16 + i] * b[16 + i];
}

inline int sum(const ByteTotals& x) {
  int total = 0;
  for (const std::int16_t value : x.v) total += value;
  return total;
}

}  // namespace portable
}  // namespace distboost::simd
