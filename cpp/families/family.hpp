// What a family's header provides. A family is a class template on its number type T:
//
//   static constexpr int kParameters;
//   static constexpr Support kSupport;
//   Family(const T* parameters);
//   T log_density(double y) const;           // The log mass, where y has mass.
//   LogTails<T> log_tails(double y) const;
//
// Both functions see only y in the support, and log_tails never its greatest value. Parameters
// arrive on their natural scale: a positive one as its log, a probability as its logit. The first
// must be near the centre of y on the like scale. Trials follow the parameters. It may also have:
//
//   void information(double* curvature) const;  // Overwrites the squared scores where it can.
//   double quantile(const LogTails<double>& tails) const;
//   Ends ends() const;  // If the parameters narrow the support. It then needs `quantile`.
#pragma once

#include "math/special.hpp"

namespace distboost::families {

using namespace math;

enum class Support {
  kReal,  // The first two parameters are a location and a scale.
  kPositive,
  kNonNegative,  // With a mass at zero.
  kUnit,
  kClosedUnit,  // With a mass at each end.
  kCounts,
  kTrials,
};

struct Ends {
  double least;
  double greatest;
};

constexpr bool is_discrete(Support support) {
  return support == Support::kCounts || support == Support::kTrials;
}

// Whether the finite ends belong to the support.
constexpr bool has_ends(Support support) {
  return is_discrete(support) || support == Support::kNonNegative ||
         support == Support::kClosedUnit;
}

}  // namespace distboost::families
