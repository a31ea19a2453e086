// The Tweedie's sums over the number of jumps.
#include "families/tweedie.hpp"

#include <algorithm>
#include <vector>

#include "simd/sums.hpp"

namespace distboost::families {
namespace {

using simd::kLanes;

struct JumpSeries {
  double value;
  double by_log_m;
  double by_a;
};

// A sum ends with the first term below this share of it.
constexpr double kNegligible = 1e-16;
// Around a peak beyond this, the terms are a smooth bell that is far from j = 0.
constexpr double kManyJumps = 100;
// Beyond this many jumps, and this total shape, Laplace's expansion is exact to rounding.
constexpr double kLaplace = 1e7;

// Of the terms of a bell around j, every so many give the sum to rounding error.
Pack stride_at(Pack j, Pack a) {
  return select(j < kManyJumps, 1.0, max(floor(sqrt(j / (1.0 + a)) / 1.5), 1.0));
}

// What the terms of a few jumps owe to the shape alone. Most models have one shape for all rows,
// so each pack is kept until the shape changes.
class ShapeTerms {
 public:
  // Room for the whole bell around kManyJumps.
  static constexpr int kPacks = 224 / kLanes;

  struct Terms {
    Pack j, constant, entropy;  // The last two: -e(j), and j - j log j.
    double a = 0;
    Pack value, by_a;
  };

  ShapeTerms() {
    for (int pack = 0; pack < kPacks; ++pack) {
      Terms& own = terms_[pack];
      own.j = each_lane([=](Index lane) { return 1 + pack * kLanes + lane; });
      own.constant = -stirling_error(own.j);
      own.entropy = own.j - own.j * log(own.j);
    }
  }

  const Terms& at(int pack, double a) {
    Terms& own = terms_[pack];
    if (own.a == a) return own;
    const Sloped error = sloped::stirling_error(own.j * a);
    own.a = a;
    own.value = own.constant - error.value + (1 + a) * own.entropy;
    own.by_a = own.entropy - own.j * error.slope;
    return own;
  }

 private:
  std::vector<Terms> terms_{kPacks};
};

JumpSeries series_of_few(double log_m, double m, double a) {
  static thread_local ShapeTerms table;
  ShapeTerms& shape = table;
  const double rate = (1 + a) * log_m;
  const int peak = static_cast<int>(std::max(m - 0.5, 0.0)) / kLanes;
  const ShapeTerms::Terms& central = shape.at(peak, a);
  const double unit = largest_lane(fma(central.j, rate, central.value));
  Pack total = 0.0, jumps = 0.0, by_a = 0.0;
  const auto add = [&](int pack) {
    const ShapeTerms::Terms& own = shape.at(pack, a);
    const Pack term = exp(max(fma(own.j, rate, own.value) - unit, -700.0));
    total += term, jumps = fma(term, own.j, jumps), by_a = fma(term, own.by_a, by_a);
    return term;
  };
  // Beyond the peak's pack the terms only fall.
  const auto counts = [&](Pack term) { return all(term > kNegligible * sum(total)); };
  for (int pack = peak; pack < ShapeTerms::kPacks; ++pack) {
    const Pack term = add(pack);
    if (!counts(term) && (pack > peak || m < 2)) break;
  }
  for (int pack = peak - 1; pack >= 0 && counts(add(pack));) --pack;
  const double all_terms = sum(total), mean = sum(jumps) / all_terms;
  return {unit + log(all_terms) - (1 + a) * m, (1 + a) * (mean - m),
          sum(by_a) / all_terms + mean * log_m - m};
}

JumpSeries series_of_many(double m, double a) {
  const double stride = stride_at(m, a)[0], centre = std::round(m);
  const Pack offsets = each_lane([](Index lane) { return lane; });
  Pack total = 0.0, jumps = 0.0, by_a = 0.0;
  for (const double step : {stride, -stride}) {
    for (double first = step < 0;; first += kLanes) {
      const Pack j = max(centre + step * (first + offsets), 1.0), excess = j - m;
      const Pack log_ratio = log1p(excess / m);
      const Pack deviance = j * log_ratio - excess;
      const Sloped error = sloped::stirling_error(j * a);
      const Pack term = exp(max(-stirling_error(j) - error.value - (1 + a) * deviance, -700.0));
      total += term, jumps = fma(term, excess, jumps);
      by_a -= term * fma(j, error.slope, deviance);
      if (!all(term > kNegligible * sum(total))) break;
    }
  }
  const double all_terms = sum(total);
  return {log(stride * all_terms), (1 + a) * sum(jumps) / all_terms, sum(by_a) / all_terms};
}

JumpSeries series_of_row(double log_m, double a) {
  if (std::isnan(log_m + a)) return {kNaN, 0, 0};
  const double m = exp(log_m), k = 1 + a;
  if (m < kManyJumps) return series_of_few(log_m, m, a);
  if (m * std::min(a, 1.0) < kLaplace) return series_of_many(m, a);
  const double correction = (1 + 1 / a + 0.5 / k) / (12 * m);
  return {0.5 * (log_m - log(k)) + kLogRoot2Pi - correction, 0.5 + correction,
          -0.5 / k + (1 / (a * a) + 0.5 / (k * k)) / (12 * m)};
}

// One tail, over one jump or more. Its terms have one peak, near `peak`.
template <class T>
T log_tail_with_jumps(const T& log_rate, const T& a, const T& log_x, Pack peak, Mask is_lower) {
  const Pack stride = stride_at(peak, value(a)), centre = max(floor(peak + 0.5), 1.0);
  T log_total = -kInfinity;
  Pack j = centre, step = stride;
  for (Mask is_open = value(log_x) == value(log_x); any(is_open);) {
    const Pack log_j = log(j);
    const T shape = j * a, t = log_x - log_j;
    const LogTails<T> given =
        both(gamma_tail(shape, only(is_open, t), log_gamma_density(shape, log(a) + log_j, t)));
    const T term = -0.5 * log_j - kLogRoot2Pi - stirling_error(j) -
                   j * exp_excess(log_rate - log_j) + select(is_lower, given.lower, given.upper);
    log_total = select(is_open, log_add(log_total, term), log_total);
    // Each lane goes up from the centre until the terms are negligible, and then down.
    const Mask ends = ~(value(term) - value(log_total) > std::log(kNegligible));
    const Pack next = select(ends, centre - stride, j + step);
    is_open = is_open & ~(ends & (step < 0.0)) & (next >= 1.0);
    j = select(is_open, next, j), step = select(ends, -stride, step);
  }
  return log_total + log(stride);
}

// The log of the lower tail, for a rate and an x up to these. No term then leaves the range of a
// double, and each is a density of the gamma times its series.
constexpr double kFewJumps = 30, kShortSeries = 100;

template <class L>
L log_lower_tail_of_few(Pack rate, Pack a, Pack log_x, Pack x) {
  constexpr bool kSlopes = !std::is_same_v<L, Pack>;
  // In units of the mass at zero.
  Pack total = 1.0, by_log_rate = 0.0, by_a = 0.0, by_log_x = 0.0, poisson = 1.0;
  const Pack constant = 0.5 * log(a) - kLogRoot2Pi - x;
  Mask is_open = x == x;
  for (double j = 1; any(is_open); ++j) {
    const Pack log_j = log(Pack(j)), shape = j * a, t = log_x - log_j;
    const Sloped series = gamma_series<kSlopes>(shape, only(is_open, x));
    const Sloped error = sloped::stirling_error(shape);
    poisson *= rate * (1 / j);
    const Pack exponent = fma(shape, t + 1.0, fma(0.5, log_j, constant)) - error.value;
    const Pack density = select(is_open, poisson * exp(max(exponent, -500.0)), 0.0);
    const Pack term = density * series.value;
    total += term;
    if constexpr (kSlopes) {
      // By log a, at which x moves too.
      const Pack own = fma(shape, t - error.slope, 0.5) + series.slope;
      by_log_rate = fma(term, j, by_log_rate), by_log_x += density;
      by_a += select(is_open, fma(term, own, density), 0.0);
    }
    is_open = is_open & (term > kNegligible * total);
  }
  const Pack inverse = 1.0 / total, tail = only(x == x, log(total) - rate);
  if constexpr (kSlopes) {
    return {tail, by_log_rate * inverse - rate, by_a * inverse / a, by_log_x * inverse};
  } else {
    return tail;
  }
}

}  // namespace

DualOf<2> jump_series(Pack log_m, Pack a) {
  JumpSeries rows[kLanes];
  for (Index i = 0; i < kLanes; ++i) rows[i] = series_of_row(log_m[i], a[i]);
  return {each_lane([&](Index i) { return rows[i].value; }),
          each_lane([&](Index i) { return rows[i].by_log_m; }),
          each_lane([&](Index i) { return rows[i].by_a; })};
}

template <class L>
Tail<L> compound_tail(Pack log_mean, Pack shape, Pack point) {
  const L log_rate = variable<L>(log_mean, 0), a = variable<L>(shape, 1);
  const L log_x = variable<L>(point, 2), rate = exp(log_rate);
  const Pack x = shape * exp(point);
  const Mask is_few = (value(rate) < kFewJumps) & (x < kShortSeries);
  const L lower = log_lower_tail_of_few<L>(value(rate), shape, point, only(is_few, x));
  // A tail of at least 0.001 is exact enough as the complement of that.
  const Mask is_done = value(lower) < -1e-3;
  Tail<L> tail{select(is_done, lower, 0.0), is_done | ((point < log_mean) & (value(rate) > kLog2)),
               point == point};
  Mask is_open = (point == point) & ~is_done;
  if (!any(is_open)) return tail;
  // The likeliest number of jumps given the point itself. Either tail's is between it and the rate.
  const Pack m = exp((log_mean + shape * point) / (1.0 + shape));
  for (int attempt = 0; attempt < 2 && any(is_open); ++attempt) {
    if (attempt) tail.is_lower = tail.is_lower ^ is_open;
    const Pack peak = select(tail.is_lower, min(m, value(rate)), max(m, value(rate)));
    const L jumps = log_tail_with_jumps(log_rate, a, only(is_open, log_x), peak, tail.is_lower);
    tail.log = select(is_open, select(tail.is_lower, log_add(-rate, jumps), jumps), tail.log);
    // A tail of at least 0.01 is exact enough as a complement.
    is_open = is_open & ~(value(tail.log) < -0.01);
  }
  return tail;
}

template Tail<Pack> compound_tail(Pack, Pack, Pack);
template Tail<DualOf<3>> compound_tail(Pack, Pack, Pack);

}  // namespace distboost::families
