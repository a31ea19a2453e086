// Student's distribution for packs of rows, in x = asinh(t / sqrt(df)). That never overflows, and
// its density is K cosh(x)^-df.
#pragma once

#include "simd/pack.hpp"

namespace distboost::copulas {

// Slopes in the degrees of freedom are in their log.
struct Freedom {
  simd::Pack df;
  simd::Pack log_constant;  // log K
  simd::Pack constant_slope;

  static Freedom of(simd::Pack log_df);
  // With one more degree of freedom, and still with slopes in this one's log.
  Freedom next() const;
};

struct Hyperbolic {
  simd::Pack tanh;
  simd::Pack log_cosh;
};

// The logit of the distribution function, exact in both tails.
struct StudentLogit {
  simd::Pack value;
  simd::Pack by_x;
  simd::Pack by_df;
};

// `df_slope` is that of the degrees of freedom themselves. Without it there is no `by_df`.
StudentLogit student_logit(const Hyperbolic& x, const Freedom& freedom);
StudentLogit student_logit(const Hyperbolic& x, const Freedom& freedom, simd::Pack df_slope);

struct StudentQuantile {
  Hyperbolic x;
  simd::Pack by_logit;
  simd::Pack by_df;
};

// For a logit of zero or more, whose normal score is given too.
StudentQuantile student_quantile(simd::Pack logit, simd::Pack normal_score, const Freedom& freedom);

}  // namespace distboost::copulas
