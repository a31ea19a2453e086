#include "simd/pack_array.hpp"

namespace distboost::simd {

PackArray exp(const PackArray& x) {
  return each_pack([](Pack pack) { return exp(pack); }, x);
}

PackArray expm1(const PackArray& x) {
  return each_pack([](Pack pack) { return expm1(pack); }, x);
}

PackArray log(const PackArray& x) {
  return each_pack([](Pack pack) { return log(pack); }, x);
}

PackArray log1p(const PackArray& x) {
  return each_pack([](Pack pack) { return log1p(pack); }, x);
}

}  // namespace distboost::simd
