// Where a row lies in its distribution: what margins give and copulas take.
#pragma once

namespace distboost {

// Transforms of u = F(y) that are exact in both tails. Replacing u by 1 - u negates either.
enum class Coordinate {
  kLogit,        // log u - log(1 - u)
  kNormalScore,  // The standard normal quantile of u.
};

// The odds of a logit z are exp(-min(|z|, kFarLogit)), and come with their log1p.
inline constexpr double kFarLogit = 700;

}  // namespace distboost
