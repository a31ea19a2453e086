// The vector registers of the instruction set that this file is compiled for.
//
// Arithmetic comes from the vector extensions of GCC and Clang. One file for each instruction set
// adds what has no portable spelling, and portable.hpp says what each function does. Objects
// compiled for several sets meet in one module, so each set has a namespace of its own.
#pragma once

#include <cstdint>
#include <cstring>

#if defined(__AVX512BW__)
#define DISTBOOST_SET avx512
#include "simd/sets/avx512.hpp"
#elif defined(__AVX2__)
#define DISTBOOST_SET avx2
#include "simd/sets/avx2.hpp"
#elif defined(DISTBOOST_NEON)
#define DISTBOOST_SET neon
#include "simd/sets/neon.hpp"
#else
#define DISTBOOST_SET portable
#include "simd/sets/portable.hpp"
#endif

namespace distboost::simd {
inline namespace DISTBOOST_SET {

// GCC would take a memcpy of a struct through the stack, in halves.
template <class Vector>
Vector load_as(const void* from) {
  struct [[gnu::packed, gnu::may_alias]] Unaligned {
    Vector x;
  };
  return static_cast<const Unaligned*>(from)->x;
}

// Asks for values that are soon needed. The processor cannot foresee many short runs at once.
// `kNearness` is 3 for the first cache, and 2 for the second.
template <int kNearness = 3>
void prefetch(const void* start, std::size_t bytes) {
  for (std::size_t i = 0; i < bytes; i += 64) {
    __builtin_prefetch(static_cast<const char*>(start) + i, 0, kNearness);
  }
}

}  // namespace DISTBOOST_SET
}  // namespace distboost::simd
