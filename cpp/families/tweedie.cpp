// The Tweedie's sums over the number of jumps.
#include "families/tweedie.hpp"

#include <algorithm>

#include "math/pack_special.hpp"
#include "simd/weighted.hpp"

namespace distboost::families {
namespace {

using simd::kLanes, simd::Pack;

// A sum ends with the first term below this share of it.
constexpr double kNegligible = 1e-16;
// Around a peak beyond this, the terms are a smooth bell that is far from j = 0.
constexpr double kManyJumps = 100;
// Beyond this many jumps, and this total shape, Laplace's expansion is exact to rounding.
constexpr double kLaplace = 1e7;

// Of the terms of a bell around j, every so many give the sum to rounding error.
double stride_at(double j, double a) {
  return j < kManyJumps ? 1 : std::max(std::floor(sqrt(j / (1 + a)) / 1.5), 1.0);
}

// What the terms of a few jumps owe to the shape alone. Most models have one shape for all rows,
// so each pack is kept until the shape changes.
class ShapeTerms {
 public:
  // Room for the whole bell around kManyJumps.
  static constexpr int kPacks = 224 / kLanes;

  struct Terms {
    Pack j, log_j, constant, entropy;  // The last two: -e(j), and j - j log j.
    double a = 0;
    Pack value, by_a;
  };

  ShapeTerms() {
    for (int pack = 0; pack < kPacks; ++pack) {
      double j[kLanes];
      for (int lane = 0; lane < kLanes; ++lane) j[lane] = 1 + pack * kLanes + lane;
      Terms& own = terms_[pack];
      own.j = simd::load(j), own.log_j = log(own.j);
      own.constant = -simd::stirling_error(own.j, own.log_j).value;
      own.entropy = own.j - own.j * own.log_j;
    }
  }

  const Terms& at(int pack, double a) {
    Terms& own = terms_[pack];
    if (own.a == a) return own;
    if (a != a_) a_ = a, log_a_ = log(a);
    const simd::Curved error = simd::stirling_error(own.j * a, own.log_j + log_a_);
    own.a = a;
    own.value = own.constant - error.value + (1 + a) * own.entropy;
    own.by_a = own.entropy - own.j * error.slope;
    return own;
  }

 private:
  Terms terms_[kPacks];
  double a_ = 1, log_a_ = 0;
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
  const double stride = stride_at(m, a), centre = std::round(m);
  double lanes[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = lane;
  const Pack offsets = simd::load(lanes);
  Pack total = 0.0, jumps = 0.0, by_a = 0.0;
  for (const double step : {stride, -stride}) {
    for (double first = step < 0;; first += kLanes) {
      const Pack j = max(centre + step * (first + offsets), 1.0), excess = j - m;
      const Pack log_ratio = log1p(excess / m), log_j = log_ratio + log(m);
      const Pack deviance = j * log_ratio - excess;
      const simd::Curved error = simd::stirling_error(j * a, log_j + log(a));
      const Pack term = exp(
          max(-simd::stirling_error(j, log_j).value - error.value - (1 + a) * deviance, -700.0));
      total += term, jumps = fma(term, excess, jumps);
      by_a -= term * fma(j, error.slope, deviance);
      if (!all(term > kNegligible * sum(total))) break;
    }
  }
  const double all_terms = sum(total);
  return {log(stride * all_terms), (1 + a) * sum(jumps) / all_terms, sum(by_a) / all_terms};
}

// One tail, over one jump or more. Its terms have one peak, near `centre`.
template <class T>
T log_tail_with_jumps(const T& log_rate, const T& a, const T& log_x, double centre, bool upper) {
  const double stride = stride_at(centre, value(a));
  const auto log_term = [&](double j) {
    const LogTails<T> given = gamma_tails(j * a, log_x - log(j));
    return log_gamma_density(T(j), log_rate - log(j)) - log(j) +
           (upper ? given.upper : given.lower);
  };
  centre = std::max(std::round(centre), 1.0);
  T log_total = log_term(centre);
  for (const double step : {stride, -stride}) {
    for (double j = centre + step; j >= 1; j += step) {
      const T term = log_term(j);
      log_total = log_add(log_total, term);
      if (!(value(term) - value(log_total) > log(kNegligible))) break;
    }
  }
  return log_total + log(stride);
}

}  // namespace

JumpSeries jump_series(double log_m, double a) {
  if (std::isnan(log_m + a)) return {kNaN, 0, 0};
  const double m = exp(log_m), k = 1 + a;
  if (m < kManyJumps) return series_of_few(log_m, m, a);
  if (m * std::min(a, 1.0) < kLaplace) return series_of_many(m, a);
  const double correction = (1 + 1 / a + 0.5 / k) / (12 * m);
  return {0.5 * (log_m - log(k)) + kLogRoot2Pi - correction, 0.5 + correction,
          -0.5 / k + (1 / (a * a) + 0.5 / (k * k)) / (12 * m)};
}

template <class T>
LogTails<T> compound_tails(const T& log_rate, const T& a, const T& log_x) {
  const T rate = exp(log_rate);
  // The likeliest number of jumps given the point itself. Either tail's is between it and the rate.
  const double m = exp((value(log_rate) + value(a) * value(log_x)) / (1 + value(a)));
  const auto lower = [&] {
    const double centre = std::min(m, value(rate));
    return from_lower(log_add(-rate, log_tail_with_jumps(log_rate, a, log_x, centre, false)));
  };
  const auto upper = [&] {
    return from_upper(log_tail_with_jumps(log_rate, a, log_x, std::max(m, value(rate)), true));
  };
  // A tail of at least 0.01 is exact enough as a complement.
  constexpr double kNearOne = -0.01;
  if (value(log_x) < value(log_rate) && value(rate) > kLog2) {
    const LogTails<T> tails = lower();
    return value(tails.lower) < kNearOne ? tails : upper();
  }
  const LogTails<T> tails = upper();
  return value(tails.upper) < kNearOne ? tails : lower();
}

template LogTails<double> compound_tails(const double&, const double&, const double&);
template LogTails<Dual> compound_tails(const Dual&, const Dual&, const Dual&);

}  // namespace distboost::families
