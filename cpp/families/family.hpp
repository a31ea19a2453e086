// What a family's header provides. A family is a class template on its number type T, which is a
// Pack of rows or a Dual of one, so values and scores come from one formula:
//
//   static constexpr int kParameters;
//   static constexpr Support kSupport;
//   Family(const T* parameters);
//   T log_density(const Response& y) const;  // The log mass, where y has mass.
//   LogTails<T> log_tails(const Response& y) const;
//
// Both functions see y in the support, or NaN. What log_tails makes of its greatest value is not
// used. A count may leave its tails NaN, and they are then summed. Parameters arrive on their
// natural scale: a positive one as its log, a probability as its logit. The first must be near the
// centre of y on the like scale. Trials follow the parameters. It may also have:
//
//   void information(Pack* curvature) const;  // Overwrites the squared scores where it can.
//   T place(const Response& y) const;  // With kCoordinate, if that needs no tails.
//   static constexpr bool kCheapSurvival;  // If the upper tail comes with the density.
//   Pack quantile(const LogTails<Pack>& tails) const;  // A lane left NaN is searched for.
//   Ends ends() const;  // If the parameters narrow the support. It then needs `quantile`.
//
// log_tails may take the log density as a second argument. A continuous family that finds one
// tail first may give just that instead:
//
//   Tail<T> log_tail(const Response& y, const T& log_density) const;
#pragma once

#include "math/coordinate.hpp"
#include "math/incomplete.hpp"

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
  Pack least;
  Pack greatest;
};

// Values of the response, with what densities need of them under any parameters.
struct Response {
  Pack y;
  Pack log_y;  // Zero at y = 0. Undefined for kReal and kTrials.
  // For a share, log(1 - y), but zero at y = 1. For kCounts, the log of Poisson's mass at mean y.
  Pack constant;
};

constexpr bool is_discrete(Support support) {
  return support == Support::kCounts || support == Support::kTrials;
}

// Whether the finite ends belong to the support.
constexpr bool has_ends(Support support) {
  return is_discrete(support) || support == Support::kNonNegative ||
         support == Support::kClosedUnit;
}

template <class F, class = void>
constexpr bool kHasTail = false;
template <class F>
constexpr bool kHasTail<F, decltype(void(std::declval<F>().log_tail({}, Pack())))> = true;

template <class F, class T>
LogTails<T> tails_of(const F& family, const Response& y, [[maybe_unused]] const T& log_density) {
  if constexpr (kHasTail<F>)
    return both(family.log_tail(y, log_density));
  else if constexpr (std::is_invocable_v<decltype(&F::log_tails), F, Response, T>)
    return family.log_tails(y, log_density);
  else
    return family.log_tails(y);
}

template <class F, class = void>
constexpr bool kHasCheapSurvival = false;
template <class F>
constexpr bool kHasCheapSurvival<F, std::void_t<decltype(F::kCheapSurvival)>> = F::kCheapSurvival;

template <class F, class = void>
constexpr Coordinate kCoordinateOf = Coordinate::kLogit;
template <class F>
constexpr Coordinate kCoordinateOf<F, std::void_t<decltype(F::kCoordinate)>> = F::kCoordinate;

}  // namespace distboost::families
