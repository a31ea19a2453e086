#include "likelihood/links.hpp"

#include <stdexcept>

#include "math/special.hpp"

namespace distboost {
namespace {

using math::kInfinity, math::kPi;

LinkedValue linked(double parameter, double slope) { return {parameter, slope, 1 - parameter}; }

template <Pack (*link)(Pack)>
void each_predictor(Index rows, const double* parameters, double* out) {
  simd::for_each_pack(rows, [=](auto at) { at.store(out, link(at.load(parameters))); });
}

Pack identity(Pack x) { return x; }

template <int kShift>
Pack log_above(Pack x) {
  return log(x - kShift);
}

template <int kHalves>
Pack power_of(Pack x) {
  return math::each_lane([=](Index i) { return std::pow(x[i], 0.5 * kHalves); });
}

template <int kLeast>
Pack logit_above(Pack x) {
  return log((x - kLeast) / (kLeast + 1 - x));
}

Pack cloglog(Pack p) { return log(-log1p(-p)); }

template <int kShift>
Link shifted_log(const char* name) {
  return {name, kShift, kInfinity, each_predictor<log_above<kShift>>, [](double eta) {
            const double power = exp(eta);
            return linked(kShift + power, power);
          }};
}

// parameter^(kHalves / 2)
template <int kHalves>
Link power(const char* name) {
  return {name, 0, kInfinity, each_predictor<power_of<kHalves>>, [](double eta) {
            const double x = eta < 0 ? math::kNaN : std::pow(eta, 2.0 / kHalves);
            return linked(x, 2.0 / kHalves * x / eta);
          }};
}

LinkedValue inverse_logit(double eta) {
  const double p = 1 / (1 + exp(-eta)), q = 1 / (1 + exp(eta));
  return {p, p * q, q};
}

LinkedValue inverse_shifted_logit(double eta) {
  const LinkedValue share = inverse_logit(eta);
  return {1 + share.parameter, share.slope, -share.parameter};
}

Pack probit(Pack p) { return math::normal_score({log(p), log1p(-p)}); }

LinkedValue inverse_probit(double eta) {
  const double x = eta / sqrt(2.0);
  return {0.5 * std::erfc(-x), exp(-x * x - math::kLogRoot2Pi), 0.5 * std::erfc(x)};
}

LinkedValue inverse_cloglog(double eta) {
  const double hazard = exp(eta);
  return {-expm1(-hazard), exp(eta - hazard), exp(-hazard)};
}

void cloglog_to_logits(Index rows, double* values, double* slopes) {
  simd::for_each_pack(rows, [=](auto at) {
    const Pack eta = at.load(values), hazard = max(exp(eta), 1e-300), below = -expm1(-hazard);
    at.store(values, select(eta < -40.0, eta, hazard + log(below)));
    at.store(slopes, hazard / below);
  });
}

Pack cauchit(Pack p) {
  const Pack size =
      math::each_lane([=](Index i) { return 1 / std::tan(kPi * min(p, 1.0 - p)[i]); });
  return select(p < 0.5, -size, size);
}

LinkedValue inverse_cauchit(double eta) {
  return {std::atan2(1, -eta) / kPi, 1 / (kPi * (1 + eta * eta)), std::atan2(1, eta) / kPi};
}

}  // namespace

const std::vector<Link>& all_links() {
  static const std::vector<Link> links = {
      {"identity", -kInfinity, kInfinity, each_predictor<identity>,
       [](double eta) { return linked(eta, 1); }},
      shifted_log<0>("log"),
      shifted_log<1>("logshiftto1"),
      shifted_log<2>("logshiftto2"),
      {"logit", 0, 1, each_predictor<logit_above<0>>, inverse_logit},
      {"logit1to2", 1, 2, each_predictor<logit_above<1>>, inverse_shifted_logit},
      {"probit", 0, 1, each_predictor<probit>, inverse_probit, math::to_logits},
      {"cloglog", 0, 1, each_predictor<cloglog>, inverse_cloglog, cloglog_to_logits},
      {"cauchit", 0, 1, each_predictor<cauchit>, inverse_cauchit},
      power<1>("sqrt"),
      power<-2>("inverse"),
      power<4>("mu^2"),
      power<-4>("1/mu^2"),
  };
  return links;
}

const Link& find_link(const std::string& name) {
  for (const Link& link : all_links()) {
    if (name == link.name) return link;
  }
  throw std::invalid_argument("unknown link " + name);
}

}  // namespace distboost
