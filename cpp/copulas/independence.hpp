// The independence copula: a density of 1, and no parameter.
#pragma once

#include "copulas/formula.hpp"

namespace distboost::copulas {

struct Independence {
  static constexpr Coordinate kCoordinate = Coordinate::kLogit;

  static Columns<1> side(const PackArray&) { return {0.0}; }
  static Columns<0> theta(const PackArray&) { return {}; }
  static Density density(const Columns<1>&, const Columns<1>&, const Columns<0>&) {
    return {0.0, 0.0, 0.0, 0.0, 0.0};
  }
};

}  // namespace distboost::copulas
