// The gamma function and the normal distribution, one number at a time.
#include "math/special.hpp"

#include "math/pack_special.hpp"

namespace distboost::math {

using simd::first_lane;

template <class T>
T stirling_error(const T& x) {
  if (value(x) < 1e-100) return -0.5 * log(x) - kLogRoot2Pi;
  const double log_x = value(x) < simd::detail::kGammaShift ? log(value(x)) : 0;
  const simd::Curved error = simd::stirling_error(value(x), log_x);
  return chain(first_lane(error.value), first_lane(error.slope), x);
}

template <class T>
T log_gamma(const T& x) {
  return stirling_error(x) + (x - 0.5) * log(x) - x + kLogRoot2Pi;
}

double digamma(double x) { return log_gamma(Dual::variable(x, 0)).slope[0]; }

double trigamma_excess(double x) {
  return first_lane(simd::stirling_error(x, log(x)).curvature) + 0.5 / (x * x);
}

double trigamma(double x) { return trigamma_excess(x) + 1 / x; }

template <class T>
T mills_ratio(const T& x) {
  const double ratio = first_lane(simd::mills_ratio(value(x)));
  return chain(ratio, value(x) < 30 ? value(x) * ratio - 1 : -mills_decline(value(x)), x);
}

template <class T>
LogTails<T> normal_tails(const T& z) {
  if (value(z) < 0) return normal_tails(-z).mirrored();
  const double mills = mills_ratio(value(z));
  const double upper = value(z) == 0 ? -kLog2 : normal_log_density(value(z)) + log(mills);
  return from_upper(chain(upper, -1 / mills, z));
}

template <class T>
T normal_score(const LogTails<T>& tails) {
  if (value(tails.lower) < value(tails.upper)) return -normal_score(tails.mirrored());
  const simd::Sloped deviate = simd::normal_deviate(value(tails.upper));
  const double score = value(tails.upper) == -kLog2 ? 0 : first_lane(deviate.value);
  return chain(score, -first_lane(deviate.slope), tails.upper);
}

template double stirling_error(const double&);
template Dual stirling_error(const Dual&);
template double log_gamma(const double&);
template Dual log_gamma(const Dual&);
template double mills_ratio(const double&);
template Dual mills_ratio(const Dual&);
template LogTails<double> normal_tails(const double&);
template LogTails<Dual> normal_tails(const Dual&);
template double normal_score(const LogTails<double>&);
template Dual normal_score(const LogTails<Dual>&);

}  // namespace distboost::math
