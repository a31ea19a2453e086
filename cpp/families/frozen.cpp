#include "families/frozen.hpp"

namespace distboost::families {

Frozen::Frozen(const Distribution& distribution, const Pack* p) : distribution_(distribution) {
  std::copy_n(p, distribution.arguments(), p_);
  distribution.freeze(p, state_);
  ends_ = distribution.ends(state_).value_or(
      Ends{support() == Support::kReal ? -kInfinity : 0, axis_end()});
}

Frozen Frozen::of_lane(Index lane) const {
  Pack p[kMostArguments] = {};
  for (int k = 0; k < distribution_.arguments(); ++k) p[k] = p_[k][lane];
  return {distribution_, p};
}

Evaluation Frozen::evaluate(Pack y, unsigned wanted) const {
  Evaluation out;
  if (wanted & kSlopes) {
    distribution_.differentiate(p_, distribution_.response(y), wanted, out);
  } else {
    distribution_.evaluate(state_, distribution_.response(y), wanted, out);
  }
  if (is_discrete(support()) && wanted & kTails) distribution_.sum_tails(p_, y, wanted, out);
  return out;
}

Frozen::Point Frozen::at(Pack y, unsigned wanted) const {
  const bool is_closed = has_ends(support());
  const Mask is_below = is_closed ? y < least() : y <= least();
  const Mask is_above = is_closed ? (y > greatest()) | (y == kInfinity) : y >= greatest();
  const Pack taken = is_discrete(support()) ? floor(y) : y;
  const Evaluation own = evaluate(only(~(is_below | is_above), taken), wanted);
  // Far out, inf - inf stands for a density that has underflowed even in logs.
  const Pack density = own.log_density.value;
  const Mask has_density = ~(is_below | is_above) & (taken == y) & (density == density);
  Point point{select(has_density, density, -kInfinity), {-kInfinity, 0.0}};
  if (wanted) {
    point.tails =
        select(is_below, point.tails, select(y >= greatest(), point.tails.mirrored(), own.tails));
  }
  return point;
}

Pack Frozen::response_at(Pack x) const {
  if (support() == Support::kReal) return p_[0] + exp(p_[1]) * sinh(x);
  return is_bounded() ? axis_end() * expit(p_[0] + x) : exp(p_[0] + x);
}

Pack Frozen::position_of(Pack y) const {
  if (support() == Support::kReal) return asinh((y - p_[0]) * exp(-p_[1]));
  return log(y) - (is_bounded() ? log(axis_end() - y) : 0.0) - p_[0];
}

Pack Frozen::log_stretch(Pack x) const {
  if (support() == Support::kReal) return p_[1] + log_cosh(x);
  return is_bounded() ? -2.0 * (log_cosh(0.5 * (p_[0] + x)) + kLog2) : p_[0] + x;
}

}  // namespace distboost::families
