// The formulas take whole arrays. The arithmetic around them goes a pack at a time, in registers.
#include "copulas/differences.hpp"

#include "math/constants.hpp"

namespace distboost::copulas {
namespace {

using simd::for_each_of_array, simd::Mask, simd::Pack;

// A difference is kept if it is at least this share of its terms.
constexpr double kLeastShare = 1e-6;
// Or of the logits' size, which is where a conditional distribution has its rounding error.
constexpr double kLeastGap = 1e-5;

// The probability between logits a < b is expit(b) expit(-a) (1 - exp(a - b)). This takes the
// ratio of each factor with and without the point.
template <int kEnds>
[[gnu::flatten]] void between_conditionals(const Differentiated* h, const Side& side, int given,
                                           Mean& out) {
  PackArray ratios;
  for_each_of_array([&](auto at) {
    Pack linear = 0.0, above = 1.0, below = 1.0, pulls[kEnds], own_pulls[kEnds];
    for (int e = 0; e < kEnds; ++e) {
      const End& end = side.ends[e];
      const Pack sign = at(side.signs[e]), logit = sign * at(h[e].value);
      const Pack odds = exp(max(-abs(logit), -kTinyLog)), sum = 1.0 + odds;
      linear += min(logit, 0.0) - min(sign * at(end.logit), 0.0);
      below *= select(sign == 0.0, 1.0, sum * max(at(end.value), at(end.complement)));
      pulls[e] = select(logit < 0.0, sign, sign * odds) / sum;
      own_pulls[e] = sign * select(sign < 0.0, at(end.value), at(end.complement));
    }
    if constexpr (kEnds > 1) {
      const Mask bounded = at(side.signs[1]) > 0.0;
      const Pack gap = select(bounded, at(h[1].value) - at(h[0].value), kTinyLog);
      const Pack width = select(bounded, at(side.upper) - at(side.lower), kTinyLog);
      const Pack share = -expm1(-min(gap, kTinyLog)), own_share = -expm1(-min(width, kTinyLog));
      const Pack pull = 1.0 / share - 1.0, own_pull = 1.0 / own_share - 1.0;
      above = share, below *= own_share;
      pulls[0] -= pull, pulls[1] += pull, own_pulls[0] -= own_pull, own_pulls[1] += own_pull;
      const Mask kept = (gap > kLeastGap * (1.0 + abs(at(h[0].value)))) &
                        (width > kLeastGap * (1.0 + abs(at(side.lower))));
      linear = select(bounded, select(kept, linear, math::kNaN), linear);
    }
    at(out.log_value) = linear, at(ratios) = above / below;
    Pack by_point = 0.0, theta = 0.0, shape = 0.0;
    for (int e = 0; e < kEnds; ++e) {
      at(out.slopes[1 - given][e]) = pulls[e] * at(h[e].second) - own_pulls[e];
      by_point += pulls[e] * at(h[e].first);
      theta += pulls[e] * at(h[e].theta), shape += pulls[e] * at(h[e].shape);
    }
    at(out.slopes[given][0]) = by_point, at(out.theta) = theta, at(out.shape) = shape;
  });
  out.log_value = out.log_value + log(ratios);
}

// The probabilities below and above the two ends of an interval.
struct Tails {
  Pack below_lower = 0.0, above_lower = 1.0, below_upper = 1.0, above_upper = 0.0;

  // In this form a difference keeps the digits of whichever tail is small.
  Pack term() const { return below_upper * above_lower; }
  Pack mass() const { return term() - below_lower * above_upper; }
};

template <int kEnds, class At>
Tails tails_of(const Side& side, At at) {
  Tails t;
  for (int e = 0; e < kEnds; ++e) {
    const Mask lower = at(side.signs[e]) < 0.0, upper = at(side.signs[e]) > 0.0;
    const Pack below = at(side.ends[e].value), above = at(side.ends[e].complement);
    t = {select(lower, below, t.below_lower), select(lower, above, t.above_lower),
         select(upper, below, t.below_upper), select(upper, above, t.above_upper)};
  }
  return t;
}

Differentiated unused() {
  Differentiated left_unset;
  return left_unset;
}

[[gnu::noinline]] Differentiated corner_at(const Copula& copula, const End& u, const End& v,
                                           const Theta& theta) {
  End low, high;
  const int columns = copula.side_columns;
  for_each_of_array([&](auto at) {
    const Mask u_low = at(u.logit) < at(v.logit);
    const auto sort = [&](const PackArray& a, const PackArray& b, PackArray& x, PackArray& y) {
      const Pack first = at(a), second = at(b);
      at(x) = select(u_low, first, second), at(y) = select(u_low, second, first);
    };
    sort(u.value, v.value, low.value, high.value);
    sort(u.complement, v.complement, low.complement, high.complement);
    for (int j = 0; j < columns; ++j) sort(u.side[j], v.side[j], low.side[j], high.side[j]);
  });
  return copula.ends.corner(low, high, theta);
}

// C(u, v) is min(u, v) less the smaller of the two discordant quadrants. So a rectangle is the
// overlap of its sides, less a difference of quadrants that each lie towards the nearest corner.
template <int M, int N>
[[gnu::flatten]] void between_corners(const Copula& copula, const Side& u, const Side& v,
                                      const Theta& parameters, Mean& out) {
  const auto corner = [&](int i, int j) {
    if (i < M && j < N) return corner_at(copula, u.ends[i], v.ends[j], parameters);
    return unused();
  };
  const Differentiated corners[2][2] = {{corner(0, 0), corner(0, 1)}, {corner(1, 0), corner(1, 1)}};
  const double least_terms = copula.ends.corner_scale + kTiny;
  PackArray marks;
  for_each_of_array([&](auto at) {
    const Tails a = tails_of<M>(u, at), b = tails_of<N>(v, at);
    const Tails overlap{max(a.below_lower, b.below_lower), min(a.above_lower, b.above_lower),
                        min(a.below_upper, b.below_upper), max(a.above_upper, b.above_upper)};
    const Mask apart = min(at(u.upper), at(v.upper)) < max(at(u.lower), at(v.lower));
    Pack mass = select(apart, 0.0, overlap.mass()), theta = 0.0, shape = 0.0, by_u[M], by_v[N];
    Pack terms = select(apart, 0.0, overlap.term()) + least_terms;
    for (int i = 0; i < M; ++i) {
      const Pack z = at(u.ends[i].logit);
      by_u[i] = select((at(v.lower) <= z) & (z < at(v.upper)), 1.0, 0.0);
    }
    for (int j = 0; j < N; ++j) {
      const Pack z = at(v.ends[j].logit);
      by_v[j] = select((at(u.lower) < z) & (z <= at(u.upper)), 1.0, 0.0);
      for (int i = 0; i < M; ++i) {
        const Differentiated& w = corners[i][j];
        const Mask u_low = at(u.ends[i].logit) < z;
        const Pack sign = at(u.signs[i]) * at(v.signs[j]), term = sign * at(w.value);
        mass -= term, terms += abs(term);
        by_u[i] -= at(v.signs[j]) * select(u_low, at(w.first), at(w.second));
        by_v[j] -= at(u.signs[i]) * select(u_low, at(w.second), at(w.first));
        theta -= sign * at(w.theta), shape -= sign * at(w.shape);
      }
    }
    const Mask kept = mass > kLeastShare * terms;
    const Pack inverse = 1.0 / mass, inverse_sides = 1.0 / (a.mass() * b.mass());
    at(out.log_value) = select(kept, mass * inverse_sides, 1.0);
    at(marks) = select(kept, 0.0, math::kNaN);
    at(out.theta) = theta * inverse, at(out.shape) = shape * inverse;
    const auto slope = [&](const Side& side, int e, Pack by_end, Pack other_mass) {
      return at(side.signs[e]) * at(side.ends[e].value) * at(side.ends[e].complement) *
             (by_end * inverse - other_mass * inverse_sides);
    };
    for (int i = 0; i < M; ++i) at(out.slopes[0][i]) = slope(u, i, by_u[i], b.mass());
    for (int j = 0; j < N; ++j) at(out.slopes[1][j]) = slope(v, j, by_v[j], a.mass());
  });
  out.log_value = log(out.log_value) + marks;
}

// Replaces u by 1 - u where eta is negative. False if it nowhere is.
bool mirror(Side& side, const PackArray& eta) {
  bool has_changed = false;
  for_each_of_array([&](auto at) {
    const Mask mask = at(eta) < 0.0;
    if (!any(mask)) return;
    has_changed = true;
    const auto negate = [&](PackArray& x) { at(x) = select(mask, -at(x), at(x)); };
    const auto swap = [&](PackArray& a, PackArray& b) {
      const Pack old = at(a);
      at(a) = select(mask, at(b), old), at(b) = select(mask, old, at(b));
    };
    negate(side.lower), negate(side.upper), swap(side.lower, side.upper);
    for (int e = 0; e < side.count; ++e) {
      End& end = side.ends[e];
      negate(end.logit), negate(end.side[0]), negate(side.signs[e]);
      swap(end.value, end.complement);
    }
  });
  return has_changed;
}

}  // namespace

void of_points(const Copula& copula, const End& u, const End& v, const Theta& theta, Mean& out) {
  const Differentiated c = copula.ends.log_density(u, v, theta);
  out.log_value = c.value, out.theta = c.theta, out.shape = c.shape;
  out.slopes[0][0] = c.first, out.slopes[1][0] = c.second;
}

void given_point(const Copula& copula, const End& point, const Side& side, const Theta& theta,
                 int given, Mean& out) {
  const auto at_end = [&](int e) { return copula.ends.conditional(point, side.ends[e], theta); };
  if (side.count == 1) {
    const Differentiated h = at_end(0);
    return between_conditionals<1>(&h, side, given, out);
  }
  const Differentiated h[] = {at_end(0), at_end(1)};
  between_conditionals<2>(h, side, given, out);
}

void of_intervals(const Copula& copula, const Side& u, Side& v, const PackArray& eta,
                  const Theta& theta, Mean& out) {
  constexpr decltype(&between_corners<1, 1>) kKernels[2][2] = {
      {between_corners<1, 1>, between_corners<1, 2>},
      {between_corners<2, 1>, between_corners<2, 2>}};
  const bool is_mirrored = copula.ends.is_signed && mirror(v, eta);
  kKernels[u.count - 1][v.count - 1](copula, u, v, theta, out);
  if (!is_mirrored) return;
  const PackArray sign = select(eta < 0.0, -1.0, 1.0);
  out.theta = sign * out.theta;
  for (int e = 0; e < v.count; ++e) out.slopes[1][e] = sign * out.slopes[1][e];
}

}  // namespace distboost::copulas
