// NEON, on 64-bit Arm.
#pragma once

#include <arm_neon.h>

#include <cstdint>

namespace distboost::simd {
inline namespace neon {
namespace native {

using Doubles = float64x2_t;
using Floats = float32x4_t;
using Truths = uint64x2_t;

inline Doubles fma(Doubles a, Doubles b, Doubles c) { return vfmaq_f64(c, a, b); }
inline Floats fma(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
inline Doubles sqrt(Doubles x) { return vsqrtq_f64(x); }
// The instructions of these names treat NaN in other ways.
inline Doubles min(Doubles a, Doubles b) { return vbslq_f64(vcltq_f64(b, a), b, a); }
inline Doubles max(Doubles a, Doubles b) { return vbslq_f64(vcgtq_f64(b, a), b, a); }
inline Floats clamp(Floats x, float most) {
  return vminq_f32(vmaxq_f32(x, vdupq_n_f32(-most)), vdupq_n_f32(most));
}

inline Truths less(Doubles a, Doubles b) { return vcltq_f64(a, b); }
inline Truths less_equal(Doubles a, Doubles b) { return vcleq_f64(a, b); }
inline Truths equal(Doubles a, Doubles b) { return vceqq_f64(a, b); }
inline Doubles select(Truths mask, Doubles yes, Doubles no) { return vbslq_f64(mask, yes, no); }
inline bool any(Truths mask) { return vmaxvq_u32(vreinterpretq_u32_u64(mask)) != 0; }
inline bool all(Truths mask) { return vminvq_u32(vreinterpretq_u32_u64(mask)) != 0; }

}  // namespace native

// A pair has one value in each half.
struct Shorts {
  int16x8_t first, second;
};
struct Ints {
  int32x4_t low = vdupq_n_s32(0), high = vdupq_n_s32(0);
};

inline Shorts repeat_pair(const std::int16_t* pair) {
  return {vld1q_dup_s16(pair), vld1q_dup_s16(pair + 1)};
}

inline Shorts interleave(const std::int16_t* first, const std::int16_t* second) {
  return {vld1q_s16(first), vld1q_s16(second)};
}

inline Shorts two_bits(Shorts x, int shift) {
  const int16x8_t right = vdupq_n_s16(-shift), three = vdupq_n_s16(3);
  return {vshlq_s16(x.first, right) & three, vshlq_s16(x.second, right) & three};
}

inline void add_products(Ints& totals, Shorts a, Shorts b) {
  const auto add = [&](int16x8_t x, int16x8_t y) {
    totals.low = vmlal_s16(totals.low, vget_low_s16(x), vget_low_s16(y));
    totals.high = vmlal_high_s16(totals.high, x, y);
  };
  add(a.first, b.first), add(a.second, b.second);
}

struct Bytes {
  uint8x16_t v;
};
struct ByteTotals {
  int16x8_t v = vdupq_n_s16(0);
};

inline Bytes decode(Bytes codes, int shift, std::uint32_t table) {
  const uint8x16_t own = vshlq_u8(codes.v, vdupq_n_s8(-shift)) & vdupq_n_u8(3);
  return {vqtbl1q_u8(vreinterpretq_u8_u32(vdupq_n_u32(table)), own)};
}

inline void add_products(ByteTotals& totals, Bytes a, const std::int8_t* b) {
  const int8x16_t x = vreinterpretq_s8_u8(a.v), y = vld1q_s8(b);
  totals.v = vmlal_high_s8(vmlal_s8(totals.v, vget_low_s8(x), vget_low_s8(y)), x, y);
}

inline int sum(ByteTotals x) { return vaddlvq_s16(x.v); }

}  // namespace neon
}  // namespace distboost::simd
