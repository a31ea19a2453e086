// The incomplete gamma and beta functions: both tails in logs, with derivatives by every argument.
#include <type_traits>

#include "math/special.hpp"

namespace distboost::math {
namespace {

// A beta fraction takes about the cube root of its smaller shape in terms; the others, a hundred.
constexpr int kMostTerms = 1'000'000;

// Below this shape the tail at zero is so near one that its complement needs a series of its own.
constexpr double kSmallShape = 0.05;

// Where Temme's expansion is exact to rounding.
constexpr double kLargeShape = 200;
constexpr double kNearMean = 0.35;

double magnitude(double x) { return abs(x); }

// Slopes count too: a fraction can end at a whole-number shape while its derivative goes on.
double magnitude(const Dual& x) {
  return abs(x.value) + 0.01 * (abs(x.slope[0]) + abs(x.slope[1]) + abs(x.slope[2]));
}

template <class T>
bool negligible(const T& term, const T& sum) {
  return !(magnitude(term) > 0.5 * kEpsilon * abs(value(sum)));
}

template <class T>
struct FractionTerm {
  T numerator;
  T denominator;
};

// Steed's algorithm, whose increments shrink by products and so fall below rounding error.
template <class T, class Terms>
T continued_fraction(const T& start, Terms terms) {
  const FractionTerm<T> first = terms(1.0);
  T ratio = 1 / first.denominator, increment = first.numerator * ratio, sum = start + increment;
  for (int n = 2; n < kMostTerms && !negligible(increment, sum); ++n) {
    const FractionTerm<T> term = terms(static_cast<double>(n));
    const T carried = term.numerator * ratio;
    ratio = 1 / (term.denominator + carried);
    increment *= -carried * ratio;
    sum += increment;
  }
  return sum;
}

// lgamma(x + h) - lgamma(x), to the precision of a small h.
template <class T>
T log_gamma_step(T x, const T& h) {
  T shifted = 0.0;
  for (; value(x) < 16; x += 1.0) shifted += log1p(h / x);
  return (x - 0.5) * log1p(h / x) + h * (log(x + h) - 1) - shifted +
         (stirling_error(x + h) - stirling_error(x));
}

// log(1 + a sum_n r_1 ... r_n / (a + n))
template <class T, class Ratio>
T small_shape_series(const T& a, Ratio ratio) {
  T product = 1.0, sum = 0.0;
  for (double n = 1; !negligible(product, T(1.0)); ++n) {
    product *= ratio(n);
    sum += product / (a + n);
  }
  return log1p(a * sum);
}

// Temme's uniform expansion (DLMF 8.12) in powers of k = 1 / sqrt(a), at t = k w.
template <class T>
LogTails<T> uniform_gamma_tails(const T& k, const T& w) {
  static constexpr double c0[] = {
      -0.3333333333333333,   0.08333333333333333,     -0.014814814814814815,
      0.0011574074074074073, 0.0003527336860670194,   -0.0001787551440329218,
      3.919263178522438e-05, -2.185448510679992e-06,  -1.85406221071516e-06,
      8.296711340953087e-07, -1.7665952736826078e-07, 6.707853543401498e-09,
      1.0261809784240309e-08};
  static constexpr double c1[] = {
      -0.001851851851851852,   -0.003472222222222222,  0.0026455026455026454,
      -0.0009902263374485596,  0.00020576131687242798, -4.018775720164609e-07,
      -1.8098550334489977e-05, 7.64916091608111e-06,   -1.6120900894563446e-06,
      4.647127802807434e-09,   1.378633446915721e-07};
  static constexpr double c2[] = {0.004133597883597883,   -0.0026813271604938273,
                                  0.0007716049382716049,  2.0093878600823047e-06,
                                  -0.0001073665322636516, 5.2923448829120125e-05,
                                  -1.2760635188618728e-05};
  static constexpr double c3[] = {0.0006494341563786008, 0.00022947209362139917,
                                  -0.0004691894943952557, 0.00026772063206283885,
                                  -7.561801671883977e-05};
  static constexpr double c4[] = {-0.0008618882909167117, 0.0007840392217200666,
                                  -0.0002990724803031902};
  if (value(w) < 0) return uniform_gamma_tails(-k, -w).mirrored();
  const T z = w * sqrt(2 * exp_remainder(k * w)), eta = k * z, k2 = k * k;
  const T higher = polynomial(eta, c2) + k2 * (polynomial(eta, c3) + k2 * polynomial(eta, c4));
  const T series = polynomial(eta, c0) + k2 * (polynomial(eta, c1) + k2 * higher);
  return from_upper(normal_log_density(z) + log(mills_ratio(z) + k * series));
}

template <class T>
LogTails<T> evaluate_gamma_tails(const T& a, const T& t) {
  if (value(a) > kLargeShape && abs(value(t)) < kNearMean) {
    const T root = sqrt(a);
    return uniform_gamma_tails(1 / root, t * root);
  }
  const T x = a * exp(t);
  if (value(x) > 1e150) return from_upper(value(x) == kInfinity ? T(-kInfinity) : -x);
  if (value(x) > value(a) + 2) {
    const T excess = x - a + 1;
    const T fraction = continued_fraction(
        excess, [&](double n) { return FractionTerm<T>{n * (a - n), excess + 2 * n}; });
    return from_upper(log_gamma_density(a, t) - log(fraction));
  }
  if (value(a) < kSmallShape) {
    return from_lower(a * (t + log(a)) - log_gamma_step(T(1.0), a) +
                      small_shape_series(a, [&](double n) { return -x / n; }));
  }
  T term = 1.0, sum = 1.0;
  for (double n = 1; !negligible(term, sum); ++n) sum += term *= x / (a + n);
  return from_lower(log_gamma_density(a, t) + log(sum / a));
}

// The lower tail, for x = expit t below about the mean.
template <class T>
T beta_lower_tail(const T& a, const T& b, const T& t) {
  const T x = expit(t);
  if (value(a) < kSmallShape) {
    return log_gamma_step(b, a) - log_gamma_step(T(1.0), a) - a * softplus(-t) +
           small_shape_series(a, [&](double n) { return (n - b) * x / n; });
  }
  // DiDonato and Morris (1992): this form of the fraction does not cancel when a shape is huge.
  const T y = expit(-t), gap = a * y - b * x + 1;
  const T fraction = continued_fraction(a / (a + 1) * gap, [&](double n) {
    const T middle = a + (2 * n - 1), scaled = x / middle, rise = n * (b - n) * scaled;
    return FractionTerm<T>{(a + (n - 1)) * rise * ((a + b + (n - 1)) * scaled),
                           n + rise + (a + n) / (middle + 2) * (gap + n * (1 + y))};
  });
  return logit_beta_density(a, b, t) - log(fraction);
}

template <class T>
LogTails<T> evaluate_beta_tails(const T& a, const T& b, const T& t) {
  if (value(t) < log((value(a) + 1) / (value(b) + 1))) return from_lower(beta_lower_tail(a, b, t));
  return from_upper(beta_lower_tail(b, a, -t));
}

// Series run on derivatives by (log a, t, log b), which are free of units, so that one tolerance
// serves them all. `compose` then applies the chain rule.
Dual log_variable(const Dual& x, int index) {
  return chain(x.value, x.value, Dual::variable(0, index));
}

LogTails<Dual> compose(const LogTails<Dual>& local, const Dual& a, const Dual& t, const Dual& b) {
  const auto apply = [&](const Dual& f) {
    return chain(f.value, f.slope[0] / a.value, a, f.slope[1], t) +
           chain(0, f.slope[2] / b.value, b);
  };
  return {apply(local.lower), apply(local.upper)};
}

}  // namespace

template <class T>
T log_gamma_density(const T& a, const T& t) {
  return 0.5 * log(a) - kLogRoot2Pi - stirling_error(a) - a * exp_excess(t);
}

template <class T>
LogTails<T> gamma_tails(const T& a, const T& t) {
  if constexpr (std::is_same_v<T, Dual>) {
    return compose(evaluate_gamma_tails(log_variable(a, 0), Dual::variable(t.value, 1)), a, t, 1.0);
  } else {
    return evaluate_gamma_tails(a, t);
  }
}

template <class T>
T standard_log_gamma_density(const T& k, const T& w) {
  const T error = abs(value(k)) < 1e-4 ? k * k / 12 : stirling_error(1 / (k * k));
  return -kLogRoot2Pi - error - w * w * exp_remainder(k * w);
}

template <class T>
LogTails<T> standard_log_gamma_tails(const T& k, const T& w) {
  if (square(value(k)) * kLargeShape < 1 && abs(value(k) * value(w)) < kNearMean) {
    return uniform_gamma_tails(k, w);
  }
  const LogTails<T> tails = gamma_tails(1 / (k * k), k * w);
  return value(k) > 0 ? tails : tails.mirrored();
}

template <class T>
T logit_beta_density(const T& a, const T& b, const T& t) {
  // Loader's saddle-point form, in the logs of x and 1 - x over their means.
  const LogTails<T> logs = logistic_tails(t);
  const T log_share_a = -log1p(b / a), log_share_b = -log1p(a / b);
  return 0.5 * (log(a) + log_share_b) - kLogRoot2Pi +
         (stirling_error(a + b) - stirling_error(a) - stirling_error(b)) -
         a * exp_excess(logs.lower - log_share_a) - b * exp_excess(logs.upper - log_share_b);
}

template <class T>
LogTails<T> beta_tails(const T& a, const T& b, const T& t) {
  if constexpr (std::is_same_v<T, Dual>) {
    return compose(
        evaluate_beta_tails(log_variable(a, 0), log_variable(b, 2), Dual::variable(t.value, 1)), a,
        t, b);
  } else {
    return evaluate_beta_tails(a, b, t);
  }
}

template double log_gamma_density(const double&, const double&);
template Dual log_gamma_density(const Dual&, const Dual&);
template LogTails<double> gamma_tails(const double&, const double&);
template LogTails<Dual> gamma_tails(const Dual&, const Dual&);
template double standard_log_gamma_density(const double&, const double&);
template Dual standard_log_gamma_density(const Dual&, const Dual&);
template LogTails<double> standard_log_gamma_tails(const double&, const double&);
template LogTails<Dual> standard_log_gamma_tails(const Dual&, const Dual&);
template double logit_beta_density(const double&, const double&, const double&);
template Dual logit_beta_density(const Dual&, const Dual&, const Dual&);
template LogTails<double> beta_tails(const double&, const double&, const double&);
template LogTails<Dual> beta_tails(const Dual&, const Dual&, const Dual&);

}  // namespace distboost::math
