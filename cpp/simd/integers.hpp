// Sixteen int16 at a time, for scans on rounded values: four times the work of as many bytes of
// doubles.
#pragma once

#include "simd/registers.hpp"

namespace distboost::simd {
inline namespace DISTBOOST_SET {

inline constexpr int kShorts = 16;
inline constexpr int kInts = 8;

inline Shorts load(const std::int16_t* values) { return load_as<Shorts>(values); }

inline void add_to(float* sums, const Ints& x) {
  using Part [[gnu::vector_size(sizeof(native::Floats))]] = std::int32_t;
  for (std::size_t done = 0; done < sizeof x; done += sizeof(Part), sums += sizeof(Part) / 4) {
    const Part part = load_as<Part>(reinterpret_cast<const char*>(&x) + done);
    const auto added =
        load_as<native::Floats>(sums) + __builtin_convertvector(part, native::Floats);
    std::memcpy(sums, &added, sizeof added);
  }
}

inline double sum(const Ints& x) {
  std::int32_t lanes[kInts];
  std::memcpy(lanes, &x, sizeof lanes);
  std::int64_t total = 0;
  for (const std::int32_t value : lanes) total += value;
  return static_cast<double>(total);
}

}  // namespace DISTBOOST_SET
}  // namespace distboost::simd
