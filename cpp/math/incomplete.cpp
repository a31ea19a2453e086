#include "math/incomplete.hpp"

namespace distboost::math {
namespace {

// A beta fraction takes about the cube root of its smaller shape in terms; the others, a hundred.
constexpr int kMostTerms = 1'000'000;

// Below this shape the tail at zero is so near one that its complement needs a series of its own.
constexpr double kSmallShape = 0.05;

// Slopes count too: a fraction can end at a whole-number shape while its derivative goes on.
Pack magnitude(Pack x) { return abs(x); }
template <int... I>
Pack magnitude(const Dual<I...>& x) {
  return fma((abs(x.slope[I]) + ...), 0.01, abs(x.value));
}

// A lane that has converged adds exact zeros, so no result depends on the other lanes.
template <class T>
bool goes_on(T& term, Pack sum) {
  const Mask counts = magnitude(term) > 0.5 * kEpsilon * abs(sum);
  term = select(counts, term, 0.0);
  return any(counts);
}

template <class T>
struct FractionTerm {
  T numerator;
  T denominator;
};

// Steed's algorithm, whose increments shrink by products and so fall below rounding error.
template <class T, class Terms>
T continued_fraction(const T& start, Terms terms) {
  // Starting so, the first increment is the first numerator over the first denominator.
  T ratio = 0.0, increment = 1.0, sum = start;
  for (int n = 1; n < kMostTerms; ++n) {
    const FractionTerm<T> term = terms(static_cast<double>(n));
    const T carried = term.numerator * ratio;
    ratio = 1.0 / (term.denominator + carried);
    increment = increment * ((n == 1 ? term.numerator : -carried) * ratio);
    if (!goes_on(increment, value(sum))) break;
    sum = sum + increment;
  }
  return sum;
}

// lgamma(x + h) - lgamma(x), to the precision of a small h.
template <class T>
[[gnu::noinline]] T log_gamma_step(T x, const T& h) {
  T shifted = 0.0;
  for (Mask is_low; any(is_low = value(x) < 16.0); x = x + select(is_low, 1.0, 0.0)) {
    shifted = shifted + select(is_low, log1p(h / x), 0.0);
  }
  return (x - 0.5) * log1p(h / x) + h * (log(x + h) - 1.0) - shifted +
         (stirling_error(x + h) - stirling_error(x));
}

// log(1 + a sum_n r_1 ... r_n / (a + n)) - lgamma(1 + a), with r_n = x - y / n.
template <class T>
[[gnu::noinline]] T small_shape_series(const T& a, const T& x, const T& y) {
  T product = 1.0, sum = 0.0;
  for (double n = 1;; ++n) {
    product = product * (x - y * (1 / n));
    if (!goes_on(product, 1.0)) return log1p(a * sum) - log_gamma_step(T(1.0), a);
    sum = sum + product / (a + n);
  }
}

// Temme's uniform expansion (DLMF 8.12) in powers of k = 1 / sqrt(a), of the tail beyond t = k w.
template <class T>
[[gnu::noinline]] T uniform_tail(const T& signed_k, const T& signed_w) {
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
  const T k = select(value(signed_w) < 0.0, -signed_k, signed_k), w = abs(signed_w);
  const T z = w * sqrt(2.0 * exp_remainder(k * w)), eta = k * z, k2 = k * k;
  const T higher = polynomial(eta, c2) + k2 * (polynomial(eta, c3) + k2 * polynomial(eta, c4));
  const T series = polynomial(eta, c0) + k2 * (polynomial(eta, c1) + k2 * higher);
  return normal_log_density(z) + log(mills(z) + k * series);
}

// The gamma's upper tail at x over the density of its log.
template <class T>
T gamma_fraction(const T& a, Pack x) {
  const T excess = x - a + 1.0;
  const auto terms = [&](double n) { return FractionTerm<T>{n * (a - n), excess + 2 * n}; };
  return 1.0 / continued_fraction(excess, terms);
}

// The same for the beta's lower tail, with y = 1 - x. DiDonato and Morris (1992): this form does
// not cancel when a shape is huge.
template <class T>
T beta_fraction(const T& a, const T& b, Pack x, Pack y) {
  const T gap = a * y - b * x + 1.0, total = a + b;
  T inverse = 1.0 / (a + 1.0);
  const T start = a * inverse * gap;
  return 1.0 / continued_fraction(start, [&](double n) {
           const T scaled = x * inverse, rise = n * (b - n) * scaled;
           inverse = 1.0 / (a + (2 * n + 1));
           return FractionTerm<T>{(a + (n - 1)) * rise * ((total + (n - 1)) * scaled),
                                  n + rise + (a + n) * inverse * (gap + n * (1.0 + y))};
         });
}

// Series run on derivatives by the logs of the shapes, which are free of units, so that one
// tolerance serves them all. This turns such a slope into one by the shape.
void unscale(Pack, int, Pack) {}
template <int... I>
void unscale(Dual<I...>& f, int index, Pack shape) {
  f.slope[index] = f.slope[index] / shape;
}

}  // namespace

// The sum is kept as a numerator and a denominator, and grows by two terms at a time, as divisions
// would take most of the time. A power of two scales each factor, without rounding, to about one.
template <bool kSlope>
Sloped gamma_series(Pack a, Pack x) {
  const Pack unit = simd::from_bits(((2046 - (to_bits(max(a, x) + 16.0) >> 52)) & 2047) << 52);
  const Pack scaled = x * unit, squared = scaled * scaled;
  Pack factor = a * unit, power = scaled;
  Sloped above{1.0, 0.0}, below{1.0, 0.0}, numerator = above, denominator = below;
  for (Mask is_open = squared == squared; any(is_open);) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      const Pack first = factor + unit;
      factor = first + unit;
      const Pack product = first * factor;
      if constexpr (kSlope) {
        above.slope = fma(above.slope, product, fma(above.value, first + factor, power));
        below.slope = fma(below.slope, product, below.value * (first + factor));
      }
      above.value = fma(above.value, product, power * (factor + scaled));
      below.value *= product, power *= squared;
    }
    // A lane's result is that of its own last round, whatever the other lanes need.
    numerator = {select(is_open, above.value, numerator.value),
                 select(is_open, above.slope, numerator.slope)};
    denominator = {select(is_open, below.value, denominator.value),
                   select(is_open, below.slope, denominator.slope)};
    is_open = is_open & (power > 0.25 * kEpsilon * above.value * factor);
    power = select(is_open, power, 0.0);
  }
  const Pack sum = numerator.value / (denominator.value * a);
  if constexpr (!kSlope) return {sum, 0.0};
  const Pack rise = numerator.slope / numerator.value - denominator.slope / denominator.value;
  return {sum, fma(rise, a * unit, -1.0)};
}

template <class L>
Tail<L> local::uniform_gamma_tail(Pack k, Pack w) {
  return {uniform_tail(variable<L>(k, 0), variable<L>(w, 1)), w < 0.0, w == w};
}

template <class L>
Tail<L> local::gamma_tail(Pack shape, Pack point) {
  const Pack x = min(shape * exp(point), 1e150);
  const Mask is_uniform = (shape > kLargeShape) & (abs(point) < kNearMean);
  // The series is the quicker, and serves until its complement is about 0.01.
  const Pack turn = shape + fma(min(sqrt(shape), square(shape)), 2.3, 2.0);
  const Mask is_upper = ~is_uniform & (x > turn), is_below = ~is_uniform & (x <= turn);
  const Mask is_small = is_below & (shape < kSmallShape);
  constexpr bool kSlopes = !std::is_same_v<L, Pack>;
  Sloped ratio = gamma_series<kSlopes>(shape, only(is_below & ~is_small, x));
  if (any(is_upper)) {
    const auto own = gamma_fraction(variable<Local<L, 1>>(shape, 0, shape), only(is_upper, x));
    ratio.value = select(is_upper, value(own), ratio.value);
    if constexpr (kSlopes) ratio.slope = select(is_upper, own.slope[0] / own.value, ratio.slope);
  }
  L tail = only(point == point, log(ratio.value));
  if constexpr (kSlopes) {
    // A tail's slope in t is the density. At a fixed t, x moves with the shape.
    const Pack by_t = select(is_upper, -1.0, 1.0) / ratio.value - (shape - x);
    tail.slope[0] = ratio.slope + by_t, tail.slope[1] = by_t;
  }
  const L a = variable<L>(shape, 0, shape), t = variable<L>(point, 1);
  replace(tail, is_small, [&] {
    return a * (t + log(a)) + small_shape_series(a, L(0.0), only(is_small, a * exp(t)));
  });
  replace(tail, is_uniform, [&] {
    const L root = sqrt(a);
    return uniform_tail(1.0 / root, t * root);
  });
  unscale(tail, 0, shape);
  return {tail, is_below | (is_uniform & (point < 0.0)), is_small | is_uniform};
}

template <class L>
Tail<L> local::beta_tail(Pack first, Pack second, Pack point) {
  // The fraction is that of the lower tail, below about the mean. Above it, all is mirrored.
  const Pack odds = exp(-abs(point)), larger = 1.0 / (1.0 + odds), smaller = odds * larger;
  const Pack share = select(point > 0.0, larger, smaller),
             rest = select(point > 0.0, smaller, larger);
  const Mask is_lower = share * (second + 1.0) < rest * (first + 1.0);
  const Pack x = select(is_lower, share, rest), y = select(is_lower, rest, share);
  const Pack near = select(is_lower, first, second), far = select(is_lower, second, first);
  const Pack sign = select(is_lower, 1.0, -1.0);
  const Mask is_small = (near < kSmallShape) & (point == point);
  using Shapes = Local<L, 2>;
  const Shapes ratio = beta_fraction(variable<Shapes>(near, 0, near), variable<Shapes>(far, 1, far),
                                     x, only(~is_small, y));
  L tail = log(value(ratio));
  if constexpr (!std::is_same_v<L, Pack>) {
    // A tail's slope in t is the density.
    const Pack inverse = 1.0 / ratio.value;
    tail.slope[0] = select(is_lower, ratio.slope[0], ratio.slope[1]) * inverse;
    tail.slope[1] = select(is_lower, ratio.slope[1], ratio.slope[0]) * inverse;
    tail.slope[2] = sign * (inverse - (near * y - far * x));
  }
  replace(tail, is_small, [&] {
    const L own_a = variable<L>(first, 0, first), own_b = variable<L>(second, 1, second);
    const L a = select(is_lower, own_a, own_b), b = select(is_lower, own_b, own_a);
    const L t = variable<L>(point, 2) * sign, own = only(is_small, expit(t));
    return log_gamma_step(only(is_small, b), a) - a * softplus(-t) +
           small_shape_series(a, own, b * own);
  });
  unscale(tail, 0, first), unscale(tail, 1, second);
  return {tail, is_lower, is_small};
}

// Loader's saddle-point form, in the logs of x and 1 - x over their means.
template <class L>
L local::logit_beta_density(Pack first, Pack second, Pack point) {
  const L a = variable<L>(first, 0, first), b = variable<L>(second, 1, second);
  const LogTails<L> logs = logistic_tails(variable<L>(point, 2));
  const L log_share_a = -log1p(b / a), log_share_b = -log1p(a / b);
  L density = 0.5 * (log(a) + log_share_b) - kLogRoot2Pi +
              (stirling_error(a + b) - stirling_error(a) - stirling_error(b)) -
              a * exp_excess(logs.lower - log_share_a) - b * exp_excess(logs.upper - log_share_b);
  unscale(density, 0, first), unscale(density, 1, second);
  return density;
}

template Sloped gamma_series<false>(Pack, Pack);
template Sloped gamma_series<true>(Pack, Pack);
template Tail<Pack> local::gamma_tail(Pack, Pack);
template Tail<DualOf<2>> local::gamma_tail(Pack, Pack);
template Tail<Pack> local::uniform_gamma_tail(Pack, Pack);
template Tail<DualOf<2>> local::uniform_gamma_tail(Pack, Pack);
template Tail<Pack> local::beta_tail(Pack, Pack, Pack);
template Tail<DualOf<3>> local::beta_tail(Pack, Pack, Pack);
template Pack local::logit_beta_density(Pack, Pack, Pack);
template DualOf<3> local::logit_beta_density(Pack, Pack, Pack);

}  // namespace distboost::math
