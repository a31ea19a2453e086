// Sorts rows by their kind, and takes differences of the distribution functions. A row for which
// those cancel goes to quadrature.hpp.
#include "copulas/rectangle.hpp"

#include "copulas/ends.hpp"
#include "copulas/quadrature.hpp"
#include "math/constants.hpp"

namespace distboost::copulas {
namespace {

using math::kInfinity, simd::Pack;

// A difference is kept if it is at least this share of its terms.
constexpr double kLeastShare = 1e-6;
// Or of the logits' size, which is where a conditional distribution has its rounding error.
constexpr double kLeastGap = 1e-5;

// A side's first end is its point, or its lower end unless that is open. It has a second end only
// if it is bounded, and a table has those columns only in a block where some row is.
bool has_second_ends(ConstView side) {
  simd::Mask found = Pack(0.0) < 0.0;
  simd::for_each_pack(side.rows, [&](auto at) {
    const Pack width = at.load(side.col(1)) - at.load(side.col(0));
    found = found | ((width > 0.0) & (width < kInfinity));
  });
  return any(found);
}

PackArray logit_of_end(int end, const PackArray& lower, const PackArray& upper) {
  const PackArray &own = end == 0 ? lower : upper, &other = end == 0 ? upper : lower;
  return select(abs(own) < kInfinity, own, select(abs(other) < kInfinity, other, 0.0));
}

struct Side {
  PackArray lower, upper;
  int count;
  End ends[2];
  // In a difference of distribution functions: -1 for a lower end, 1 for an upper, 0 if absent.
  PackArray signs[2];

  Side(const Copula& copula, ConstView table, int end_count, const ArrayRows& rows)
      : lower(rows.load(table.col(0))), upper(rows.load(table.col(1))), count(end_count) {
    for (int e = 0, column = 2; e < count; ++e, column += 2 + copula.side_columns) {
      ends[e].logit = logit_of_end(e, lower, upper);
      rows.load(table.col(column), ends[e].value);
      rows.load(table.col(column + 1), ends[e].complement);
      rows.load(table.middle_cols(column + 2, copula.side_columns), ends[e].side);
    }
    signs[0] = select(-kInfinity < lower, -1.0, 1.0);
    if (count > 1) signs[1] = select(upper - lower < kInfinity, 1.0, 0.0);
  }

  // Replaces u by 1 - u where `sign` is negative.
  void mirror(const PackArray& sign) {
    const MaskArray mask = sign < 0.0;
    const auto swap = [&](PackArray& a, PackArray& b) {
      const PackArray old = a;
      a = select(mask, b, a), b = select(mask, old, b);
    };
    lower = sign * lower, upper = sign * upper;
    swap(lower, upper);
    for (int e = 0; e < count; ++e) {
      ends[e].logit = sign * ends[e].logit, ends[e].side[0] = sign * ends[e].side[0];
      signs[e] = sign * signs[e];
      swap(ends[e].value, ends[e].complement);
    }
  }
};

// Slopes are by the first and the second end of each side. The value is NaN where it is not kept.
struct Mean {
  PackArray log_value;
  PackArray slopes[2][2];
  PackArray theta, shape;
};

void of_points(const Copula& copula, const Side& u, const Side& v, const Theta& theta, Mean& out) {
  const Differentiated c = copula.ends.log_density(u.ends[0], v.ends[0], theta);
  out.log_value = c.value, out.theta = c.theta, out.shape = c.shape;
  out.slopes[0][0] = c.first, out.slopes[1][0] = c.second;
}

// The probability between logits a < b is expit(b) expit(-a) (1 - exp(a - b)). This takes the
// ratio of each factor with and without the point.
void given_point(const Copula& copula, const End& point, const Side& side, const Theta& theta,
                 int given, Mean& out) {
  PackArray linear = 0.0, ratio = 1.0, pulls[2], own_pulls[2];
  const Differentiated h[] = {
      copula.ends.conditional(point, side.ends[0], theta),
      side.count > 1 ? copula.ends.conditional(point, side.ends[1], theta) : Differentiated{}};
  for (int e = 0; e < side.count; ++e) {
    const End& end = side.ends[e];
    const PackArray &sign = side.signs[e], logit = sign * h[e].value, own = sign * end.logit;
    const PackArray odds = tiny_exp(-abs(logit)), larger = 1.0 / (1.0 + odds);
    linear = linear + (min(logit, 0.0) - min(own, 0.0));
    ratio = ratio * select(0.0 < abs(sign), larger / max(end.value, end.complement), 1.0);
    pulls[e] = sign * select(logit < 0.0, larger, odds * larger);
    own_pulls[e] = sign * select(sign < 0.0, end.value, end.complement);
  }
  if (side.count > 1) {
    const MaskArray bounded = 0.0 < side.signs[1];
    const PackArray gap = select(bounded, h[1].value - h[0].value, kTinyLog);
    const PackArray width = select(bounded, side.upper - side.lower, kTinyLog);
    const PackArray share = -expm1(-min(gap, kTinyLog)), own_share = -expm1(-min(width, kTinyLog));
    const PackArray pull = 1.0 / share - 1.0, own_pull = 1.0 / own_share - 1.0;
    ratio = ratio * share * (own_pull + 1.0);
    pulls[0] = pulls[0] - pull, pulls[1] = pulls[1] + pull;
    own_pulls[0] = own_pulls[0] - own_pull, own_pulls[1] = own_pulls[1] + own_pull;
    const PackArray slack = min(gap - kLeastGap * (1.0 + abs(h[0].value)),
                                width - kLeastGap * (1.0 + abs(side.ends[0].logit)));
    linear = select(0.0 < select(bounded, slack, 1.0), linear, math::kNaN);
  }
  out.log_value = linear + log(ratio);
  PackArray& by_point = out.slopes[given][0];
  by_point = out.theta = out.shape = 0.0;
  for (int e = 0; e < side.count; ++e) {
    by_point = by_point + pulls[e] * h[e].first;
    out.slopes[1 - given][e] = pulls[e] * h[e].second - own_pulls[e];
    out.theta = out.theta + pulls[e] * h[e].theta;
    out.shape = out.shape + pulls[e] * h[e].shape;
  }
}

// The probabilities below and above the two ends of an interval.
struct Tails {
  PackArray below_lower = 0.0, above_lower = 1.0, below_upper = 1.0, above_upper = 0.0;

  // In this form a difference keeps the digits of whichever tail is small.
  PackArray term() const { return below_upper * above_lower; }
  PackArray mass() const { return term() - below_lower * above_upper; }
};

Tails tails_of(const Side& side) {
  Tails t;
  for (int e = 0; e < side.count; ++e) {
    const MaskArray lower = side.signs[e] < 0.0, upper = 0.0 < side.signs[e];
    const End& end = side.ends[e];
    t = {select(lower, end.value, t.below_lower), select(lower, end.complement, t.above_lower),
         select(upper, end.value, t.below_upper), select(upper, end.complement, t.above_upper)};
  }
  return t;
}

// With slopes in u and v, whichever is the lower.
Differentiated corner_at(const Copula& copula, const End& u, const End& v, const Theta& theta) {
  const MaskArray u_low = u.logit < v.logit;
  End low, high;
  const auto sort = [&](auto part) {
    part(low) = select(u_low, part(u), part(v));
    part(high) = select(u_low, part(v), part(u));
  };
  sort([](auto& end) -> auto& { return end.value; });
  sort([](auto& end) -> auto& { return end.complement; });
  for (int j = 0; j < copula.side_columns; ++j)
    sort([j](auto& end) -> auto& { return end.side[j]; });
  Differentiated w = copula.ends.corner(low, high, theta);
  const PackArray by_low = w.first;
  w.first = select(u_low, by_low, w.second), w.second = select(u_low, w.second, by_low);
  return w;
}

// C(u, v) is min(u, v) less the smallest of the two discordant quadrants. So a rectangle is the
// overlap of its sides, less a difference of quadrants that each lie towards the nearest corner.
void of_intervals(const Copula& copula, const Side& u, const Side& v, const Theta& theta,
                  Mean& out) {
  const Tails a = tails_of(u), b = tails_of(v);
  const Tails overlap{max(a.below_lower, b.below_lower), min(a.above_lower, b.above_lower),
                      min(a.below_upper, b.below_upper), max(a.above_upper, b.above_upper)};
  const MaskArray apart = min(u.upper, v.upper) < max(u.lower, v.lower);
  PackArray mass = select(apart, 0.0, overlap.mass());
  PackArray terms = select(apart, 0.0, overlap.term()) + (copula.ends.corner_scale + kTiny);
  for (int e = 0; e < u.count; ++e) {
    const PackArray& z = u.ends[e].logit;
    out.slopes[0][e] = select(z < v.lower, 0.0, select(z < v.upper, 1.0, 0.0));
  }
  for (int e = 0; e < v.count; ++e) {
    const PackArray& z = v.ends[e].logit;
    out.slopes[1][e] = select(u.upper < z, 0.0, select(u.lower < z, 1.0, 0.0));
  }
  out.theta = out.shape = 0.0;
  for (int i = 0; i < u.count; ++i) {
    for (int j = 0; j < v.count; ++j) {
      const Differentiated w = corner_at(copula, u.ends[i], v.ends[j], theta);
      const PackArray sign = u.signs[i] * v.signs[j], term = sign * w.value;
      mass = mass - term, terms = terms + abs(term);
      out.slopes[0][i] = out.slopes[0][i] - v.signs[j] * w.first;
      out.slopes[1][j] = out.slopes[1][j] - u.signs[i] * w.second;
      out.theta = out.theta - sign * w.theta;
      if (copula.predictors > 1) out.shape = out.shape - sign * w.shape;
    }
  }
  const MaskArray kept = kLeastShare * terms < mass;
  const PackArray inverse = 1.0 / mass, inverse_sides[] = {1.0 / a.mass(), 1.0 / b.mass()};
  const PackArray mean = select(kept, mass * inverse_sides[0] * inverse_sides[1], 1.0);
  out.log_value = select(kept, log(mean), math::kNaN);
  out.theta = out.theta * inverse, out.shape = out.shape * inverse;
  for (int s = 0; s < 2; ++s) {
    const Side& side = s == 0 ? u : v;
    for (int e = 0; e < side.count; ++e) {
      out.slopes[s][e] = side.signs[e] * side.ends[e].value * side.ends[e].complement *
                         (out.slopes[s][e] * inverse - inverse_sides[s]);
    }
  }
}

// Whether the first side is an interval, plus two if the second is.
enum Kind { kPoints, kSecondIsPoint, kFirstIsPoint, kIntervals, kUninformative, kKinds };

struct Block {
  const Copula& copula;
  ConstView sides[2], predictors, theta;
  View out;

  void evaluate(Kind kind, const int (&end_counts)[2], const ArrayRows& rows) const {
    const Side u(copula, sides[0], kind & 1 ? end_counts[0] : 1, rows);
    Side v(copula, sides[1], kind & 2 ? end_counts[1] : 1, rows);
    const MaskArray is_lower[] = {u.signs[0] < 0.0, v.signs[0] < 0.0};
    Theta parameters;
    rows.load(theta, parameters);
    Mean mean;
    if (kind == kPoints) {
      of_points(copula, u, v, parameters, mean);
    } else if (kind == kFirstIsPoint) {
      given_point(copula, u.ends[0], v, parameters, 0, mean);
    } else if (kind == kSecondIsPoint) {
      given_point(copula, v.ends[0], u, parameters, 1, mean);
    } else if (!copula.ends.is_signed) {
      of_intervals(copula, u, v, parameters, mean);
    } else {
      const PackArray sign = select(rows.load(predictors.col(0)) < 0.0, -1.0, 1.0);
      v.mirror(sign);
      of_intervals(copula, u, v, parameters, mean);
      mean.theta = sign * mean.theta;
      for (int e = 0; e < v.count; ++e) mean.slopes[1][e] = sign * mean.slopes[1][e];
    }
    rows.store(out.col(0), mean.log_value);
    for (int s = 0; s < 2; ++s) {
      const auto& [first, second] = mean.slopes[s];
      const bool has_second = (s == 0 ? u : v).count > 1;
      rows.store(out.col(1 + 2 * s), select(is_lower[s], first, 0.0));
      rows.store(out.col(2 + 2 * s), select(is_lower[s], has_second ? second : 0.0, first));
    }
    rows.store(out.col(1 + kRectangleEnds), mean.theta);
    if (copula.predictors > 1) rows.store(out.col(2 + kRectangleEnds), mean.shape);
  }

  void run() const {
    int listed[kKinds][kBlockRows], counts[kKinds] = {};
    for (int i = 0; i < out.rows; ++i) {
      const double a = sides[0](i, 0), b = sides[0](i, 1), c = sides[1](i, 0), d = sides[1](i, 1);
      const bool informs = (std::min(std::abs(a), std::abs(b)) < kInfinity) &
                           (std::min(std::abs(c), std::abs(d)) < kInfinity);
      const int kind = informs ? (a < b) + 2 * (c < d) : kUninformative;
      listed[kind][counts[kind]++] = i;
    }
    const int end_counts[] = {1 + has_second_ends(sides[0]), 1 + has_second_ends(sides[1])};
    for (const Kind kind : {kPoints, kSecondIsPoint, kFirstIsPoint, kIntervals}) {
      for_each_range(counts[kind], kArrayRows, [&](Index first, Index count) {
        evaluate(kind, end_counts,
                 {counts[kind] == out.rows ? nullptr : listed[kind] + first, first, count});
      });
    }
    for (int n = 0; n < counts[kUninformative]; ++n) {
      for (Index j = 0; j < out.cols; ++j) out(listed[kUninformative][n], j) = 0;
    }
    int* lost = listed[0];
    Index count = 0;
    for (int i = 0; i < out.rows; ++i) {
      if (std::isnan(out(i, 0))) lost[count++] = i;
    }
    for_each_range(count, kIntegratedRows,
                   [&](Index first, Index n) { integrate(lost + first, n); });
  }

  void integrate(const int* rows, Index count) const {
    double rectangles[kMaxRectangleColumns][kIntegratedRows];
    double results[1 + kMaxRectangleColumns][kIntegratedRows];
    for (Index i = 0; i < count; ++i) {
      for (int j = 0; j < kRectangleEnds; ++j) rectangles[j][i] = sides[j / 2](rows[i], j % 2);
      for (int k = 0; k < copula.predictors; ++k) {
        rectangles[kRectangleEnds + k][i] = predictors(rows[i], k);
      }
    }
    integrate_rectangles(copula, {rectangles[0], count, out.cols - 1, kIntegratedRows},
                         {results[0], count, out.cols, kIntegratedRows});
    for (Index i = 0; i < count; ++i) {
      for (Index j = 0; j < out.cols; ++j) out(rows[i], j) = results[j][i];
    }
  }
};

}  // namespace

void transform_side(const Copula& copula, ConstView theta, View side) {
  if (copula.predictors == 0) return;
  for_each_range(side.rows, kBlockRows, [&](Index start, Index rows) {
    const int end_count = 1 + has_second_ends(side.middle_rows(start, rows));
    for_each_range(rows, kArrayRows, [&](Index first, Index count) {
      const ArrayRows at{nullptr, start + first, count};
      const PackArray lower = at.load(side.col(0)), upper = at.load(side.col(1));
      Theta parameters;
      if (copula.predictors > 1) at.load(theta, parameters);
      for (int e = 0, column = 2; e < end_count; ++e) {
        const End end = end_at(copula, logit_of_end(e, lower, upper), parameters);
        at.store(side.col(column++), end.value);
        at.store(side.col(column++), end.complement);
        for (int j = 0; j < copula.side_columns; ++j) at.store(side.col(column++), end.side[j]);
      }
    });
  });
}

void log_mean_density(const Copula& copula, ConstView first, ConstView second, ConstView predictors,
                      ConstView theta, View out) {
  if (copula.predictors == 0) {
    for (Index j = 0; j < out.cols; ++j) std::fill_n(out.col(j), out.rows, 0.0);
    return;
  }
  for_each_range(out.rows, kBlockRows, [&](Index start, Index count) {
    const auto run = [&](auto view) { return view.middle_rows(start, count); };
    Block{copula, {run(first), run(second)}, run(predictors), run(theta), run(out)}.run();
  });
}

void log_mean_density(const Copula& copula, ConstView rectangles, View out) {
  constexpr Index kRows = kBlockRows / 2;
  double tables[2][kMaxSideColumns * kRows], parameters[kMaxColumns * kRows];
  for_each_range(out.rows, kRows, [&](Index first, Index count) {
    const ConstView rows = rectangles.middle_rows(first, count);
    const ConstView predictors = rows.middle_cols(kRectangleEnds, copula.predictors);
    const View theta{parameters, count, copula.theta_columns, kRows};
    copula.theta({predictors}, theta);
    View sides[2];
    for (int s = 0; s < 2; ++s) {
      sides[s] = {tables[s], count, side_table_columns(copula), kRows};
      copy(rows.middle_cols(2 * s, 2), sides[s].middle_cols(0, 2));
      transform_side(copula, theta, sides[s]);
    }
    log_mean_density(copula, sides[0], sides[1], predictors, theta, out.middle_rows(first, count));
  });
}

}  // namespace distboost::copulas
