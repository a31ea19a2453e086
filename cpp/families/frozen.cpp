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

Evaluation Frozen::evaluate(const Response& y, unsigned wanted) const {
  Evaluation out;
  if (wanted & kSlopes) {
    distribution_.differentiate(p_, y, wanted, out);
  } else {
    distribution_.evaluate(state_, y, wanted, out);
  }
  if (is_discrete(support()) && wanted & kTails) distribution_.sum_tails(p_, y.y, wanted, out);
  return out;
}

Response Frozen::response(Pack y) const {
  const Mask is_above = has_ends(support()) ? (y > greatest()) | (y == kInfinity) : y >= greatest();
  return distribution_.response(
      only(~(is_below(y) | is_above), is_discrete(support()) ? floor(y) : y));
}

Frozen::Point Frozen::at(Pack y, const Response& response, unsigned wanted) const {
  const Evaluation own = evaluate(response, wanted);
  // Far out, inf - inf stands for a density that has underflowed even in logs.
  const Pack density = own.log_density.value;
  Point point{select((response.y == y) & (density == density), density, -kInfinity),
              {-kInfinity, 0.0}};
  if (wanted) {
    point.tails = select(is_below(y), point.tails,
                         select(y >= greatest(), point.tails.mirrored(), own.tails));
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
