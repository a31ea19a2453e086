// In the x of student_distribution.hpp. Given the first margin, the second is a Student's variable
// with one more degree of freedom, and both the density and the conditional are written in its x.
// A side is tanh x, log cosh x, the slope of |x| in the shape, and that of x in the logit.
#include "copulas/student.hpp"

#include <vector>

#include "copulas/normal.hpp"
#include "copulas/student_distribution.hpp"
#include "math/normal.hpp"

namespace distboost::copulas {
namespace {

using simd::kArrayPacks, simd::Pack;

// Beyond this log, a sinh is an exponential.
constexpr double kFarLog = 100;
// Nodes that are worked on side by side.
constexpr int kNodeGroup = 6;

// Theta is exp(eta) and the three members of Freedom.
void transform_theta(const double* const* in, double* const* out, Index rows) {
  for (Index row = 0; row < rows; row += simd::kLanes) {
    const Freedom freedom = Freedom::of(simd::load(in[1] + row));
    store(out[0] + row, exp(simd::load(in[0] + row)));
    store(out[1] + row, freedom.df);
    store(out[2] + row, freedom.log_constant);
    store(out[3] + row, freedom.constant_slope);
  }
}

Freedom freedom_of(const Theta& theta, Index i) {
  return {theta[1].packs[i], theta[2].packs[i], theta[3].packs[i]};
}

void complete(const Theta& theta, End& end) {
  set_probabilities(end);
  PackArray scores, unused;
  normal_scores(end, scores, unused);
  for (Index i = 0; i < kArrayPacks; ++i) {
    const Pack z = end.logit.packs[i];
    const StudentQuantile root = student_quantile(abs(z), scores.packs[i], freedom_of(theta, i));
    end.side[0].packs[i] = select(z < 0.0, -root.x.tanh, root.x.tanh);
    end.side[1].packs[i] = root.x.log_cosh;
    end.side[2].packs[i] = root.by_df;
    end.side[3].packs[i] = root.by_logit;
  }
}

PackArray by_shape(const End& end) { return select(end.side[0] < 0.0, -end.side[2], end.side[2]); }

// From slopes in the two x, and in the shape with those held.
Differentiated in_logits(const Differentiated& f, const End& u, const End& v) {
  return {f.value, f.first * u.side[3], f.second * v.side[3], f.theta,
          f.shape + f.first * by_shape(u) + f.second * by_shape(v)};
}

// The x of the second margin given the first, and its slopes in their x and in eta.
struct Residual {
  PackArray tanh, log_cosh, first, second, theta;

  Hyperbolic at(Index i) const { return {tanh.packs[i], log_cosh.packs[i]}; }
};

Residual residual(const End& u, const End& v, const PackArray& exp_eta) {
  const PackArray lead = v.side[1] - u.side[1], ratio = tiny_exp(min(lead, kFarLog));
  const PackArray &q = u.side[0], p = v.side[0] * ratio, up = 0.5 * exp_eta, down = 0.5 / exp_eta;
  const PackArray along = down * (p + q), across = up * (p - q), sinh = along + across;
  const PackArray sech = 1.0 / sqrt(1.0 + sinh * sinh);
  return {sinh * sech, 0.5 * log1p(sinh * sinh) + max(lead - kFarLog, 0.0),
          (down - up - q * sinh) * sech, (up + down) * ratio * sech, (across - along) * sech};
}

Differentiated log_density(const End& u, const End& v, const Theta& theta) {
  const auto& [exp_eta, df, log_constant, constant_slope] = theta;
  const Residual r = residual(u, v, exp_eta);
  const PackArray squared = exp_eta * exp_eta, pull = -(df + 2.0) * r.tanh;
  const PackArray constant =
      log(df * (exp_eta + 1.0 / exp_eta) * (0.25 / math::kPi)) - 2.0 * log_constant;
  return in_logits({constant - (df + 2.0) * r.log_cosh + (df + 1.0) * v.side[1] - u.side[1],
                    pull * r.first - u.side[0], pull * r.second + (df + 1.0) * v.side[0],
                    pull * r.theta + (squared - 1.0) / (squared + 1.0),
                    1.0 - 2.0 * constant_slope + df * (v.side[1] - r.log_cosh)},
                   u, v);
}

Differentiated conditional(const End& u, const End& v, const Theta& theta) {
  const Residual r = residual(u, v, theta[0]);
  PackArray value, slope, shape;
  for (Index i = 0; i < kArrayPacks; ++i) {
    const StudentLogit h = student_logit(r.at(i), freedom_of(theta, i).next(), theta[1].packs[i]);
    value.packs[i] = h.value, slope.packs[i] = h.by_x, shape.packs[i] = h.by_df;
  }
  return in_logits({value, slope * r.first, slope * r.second, slope * r.theta, shape}, u, v);
}

struct Node {
  double squared, inverse_squared, log_point, weight;
};

// The trapezoidal rule in y over (0, 1), for the point 1 / (1 + exp(y - exp(-y))). It resolves a
// change at any scale near zero, where the integrand below has one.
std::vector<Node> rule_with(double step) {
  std::vector<Node> rule;
  for (double y = -3.35; y < 37 || rule.size() % kNodeGroup; y += step) {
    const double odds = std::exp(y - std::exp(-y)), point = 1 / (1 + odds), squared = point * point;
    rule.push_back({squared, 1 / squared, std::log(point),
                    step * squared * odds * (1 + std::exp(-y)) / math::kPi});
  }
  return rule;
}

// That change is sharper towards the normal limit. Each rule is exact to 1e-15.
const std::vector<Node>& rule_for(Pack df) {
  static const std::vector<Node> rules[] = {rule_with(0.25), rule_with(0.2), rule_with(0.16)};
  return rules[all(df < 8.0) ? 0 : all(df < 30.0) ? 1 : 2];
}

// By Plackett's identity the corner is the integral over (0, s) of
// (1 + a (1 + t^2) + b (1 + 1 / t^2))^(-df / 2) / (pi (1 + t^2)). With its slope in the shape.
[[gnu::flatten]] Sloped plackett_integral(Pack a, Pack b, Pack s, Pack df) {
  const Pack s2 = s * s, near = a * s2, far = b / s2, power = -0.5 * df;
  Pack sum = 0.0, slope = 0.0;
  const std::vector<Node>& rule = rule_for(df);
  for (const Node* nodes = rule.data(); nodes < rule.data() + rule.size(); nodes += kNodeGroup) {
    Pack base, exponents[kNodeGroup];
    for (int i = 0; i < kNodeGroup; ++i) {
      base = fma(near, nodes[i].squared, fma(far, nodes[i].inverse_squared, a + b));
      exponents[i] = power * log1p(base);
    }
    for (int i = 0; i < kNodeGroup; ++i) {
      const Pack exponent = max(exponents[i], -100.0);
      const Pack term = nodes[i].weight * exp(exponent) / fma(s2, nodes[i].squared, 1.0);
      sum += term;
      slope = fma(term, exponent, slope);
    }
    // What is left is less than the last point times the integrand without its rising part.
    const Node& last = nodes[kNodeGroup - 1];
    const Pack rising = near * last.squared;
    const Pack log_most = exponents[kNodeGroup - 1] - power * rising / (1.0 + base - rising);
    if (!any(log_most + last.log_point > -34.0)) break;
  }
  return {s * sum, s * slope};
}

Differentiated corner(const End& u, const End& v, const Theta& theta) {
  const PackArray exp_eta = max(theta[0], 1.0 / theta[0]), s = 1.0 / exp_eta, &df = theta[1];
  const PackArray x = u.side[0] * exp(min(u.side[1], kFarLog));
  const PackArray y = v.side[0] * exp(min(v.side[1], kFarLog));
  const PackArray a = 0.25 * (x + y) * (x + y), b = 0.25 * (x - y) * (x - y);
  const Residual given_u = residual(u, v, exp_eta), given_v = residual(v, u, exp_eta);
  PackArray value, shape, h_of_v, h_of_u;
  for (Index i = 0; i < kArrayPacks; ++i) {
    const Sloped w = plackett_integral(a.packs[i], b.packs[i], s.packs[i], df.packs[i]);
    value.packs[i] = w.value, shape.packs[i] = w.slope;
    const Freedom next = freedom_of(theta, i).next();
    h_of_v.packs[i] = student_logit(given_u.at(i), next).value;
    h_of_u.packs[i] = student_logit(given_v.at(i), next).value;
  }
  const PackArray first = 1.0 / (1.0 + exp(max(min(h_of_v, kTinyLog), -kTinyLog)));
  const PackArray second = -1.0 / (1.0 + exp(max(min(-h_of_u, kTinyLog), -kTinyLog)));
  const auto moved = [](const End& end) {
    return end.value * end.complement * by_shape(end) / end.side[3];
  };
  const PackArray joint = tiny_exp(-df * (u.side[1] + given_u.log_cosh));
  return {value, first, second, -joint * s / (math::kPi * (1.0 + s * s)),
          shape + first * moved(u) + second * moved(v)};
}

}  // namespace

Copula student() {
  Copula copula{};
  copula.predictors = 2;
  copula.side_columns = copula.theta_columns = 4;
  copula.theta = {transform_theta};
  copula.ends = {complete, log_density, conditional, corner, true, 1.0};
  return copula;
}

}  // namespace distboost::copulas
