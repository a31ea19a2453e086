#include "copulas/strip.hpp"

namespace distboost::copulas {

Strip exp(const Strip& x) {
  return each_pack([](simd::Pack pack) { return simd::exp(pack); }, x);
}

Strip expm1(const Strip& x) {
  return each_pack([](simd::Pack pack) { return simd::expm1(pack); }, x);
}

Strip log(const Strip& x) {
  return each_pack([](simd::Pack pack) { return simd::log(pack); }, x);
}

Strip log1p(const Strip& x) {
  return each_pack([](simd::Pack pack) { return simd::log1p(pack); }, x);
}

}  // namespace distboost::copulas
