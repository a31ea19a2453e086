// The bivariate normal probability P(X <= x, Y > y), for x <= y and a correlation of zero or more.
#pragma once

#include "simd/pack_array.hpp"

namespace distboost::copulas {

// To within about 1e-16. `s` is exp(-atanh(rho)), `product` is the probability under independence,
// and `densities` is the product of the margins' densities.
simd::PackArray normal_corner(const simd::PackArray& x, const simd::PackArray& y,
                              const simd::PackArray& s, const simd::PackArray& rho,
                              const simd::PackArray& product, const simd::PackArray& densities);

}  // namespace distboost::copulas
