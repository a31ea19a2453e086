#include "likelihood/links.hpp"

#include <stdexcept>

#include "math/pack_special.hpp"
#include "math/special.hpp"

namespace distboost {
namespace {

using math::kInfinity, math::kPi;

LinkedValue linked(double parameter, double slope) { return {parameter, slope, 1 - parameter}; }

template <int kShift>
Link shifted_log(const char* name) {
  return {name, kShift, kInfinity, [](double x) { return log(x - kShift); },
          [](double eta) {
            const double power = exp(eta);
            return linked(kShift + power, power);
          }};
}

// parameter^(kHalves / 2)
template <int kHalves>
Link power(const char* name) {
  return {name, 0, kInfinity, [](double x) { return std::pow(x, 0.5 * kHalves); },
          [](double eta) {
            const double x = eta < 0 ? math::kNaN : std::pow(eta, 2.0 / kHalves);
            return linked(x, 2.0 / kHalves * x / eta);
          }};
}

LinkedValue inverse_logit(double eta) {
  const double p = math::expit(eta), q = math::expit(-eta);
  return {p, p * q, q};
}

LinkedValue inverse_shifted_logit(double eta) {
  const LinkedValue share = inverse_logit(eta);
  return {1 + share.parameter, share.slope, -share.parameter};
}

double probit(double p) { return math::normal_score(math::LogTails<double>{log(p), log1p(-p)}); }

LinkedValue inverse_probit(double eta) {
  const math::LogTails<double> tails = math::normal_tails(eta);
  return {exp(tails.lower), exp(math::normal_log_density(eta)), exp(tails.upper)};
}

LinkedValue inverse_cloglog(double eta) {
  const double hazard = exp(eta);
  return {-expm1(-hazard), exp(eta - hazard), exp(-hazard)};
}

simd::Sloped logit_of_cloglog(simd::Pack eta) { return simd::logit_of_hazard(eta, exp(eta)); }

template <simd::Sloped (*convert)(simd::Pack)>
void to_logits(Index rows, double* values, double* slopes) {
  simd::for_each_pack(rows, [=](auto at) {
    const simd::Sloped logit = convert(at.load(values));
    at.store(values, logit.value);
    at.store(slopes, logit.slope);
  });
}

double cauchit(double p) { return p < 0.5 ? -1 / std::tan(kPi * p) : 1 / std::tan(kPi * (1 - p)); }

LinkedValue inverse_cauchit(double eta) {
  return {std::atan2(1, -eta) / kPi, 1 / (kPi * (1 + eta * eta)), std::atan2(1, eta) / kPi};
}

}  // namespace

const std::vector<Link>& all_links() {
  static const std::vector<Link> links = {
      {"identity", -kInfinity, kInfinity, [](double x) { return x; },
       [](double eta) { return linked(eta, 1); }},
      shifted_log<0>("log"),
      shifted_log<1>("logshiftto1"),
      shifted_log<2>("logshiftto2"),
      {"logit", 0, 1, [](double p) { return log(p) - log1p(-p); }, inverse_logit},
      {"logit1to2", 1, 2, [](double x) { return log((x - 1) / (2 - x)); }, inverse_shifted_logit},
      {"probit", 0, 1, probit, inverse_probit, to_logits<simd::logit_of_normal_score>},
      {"cloglog", 0, 1, [](double p) { return log(-log1p(-p)); }, inverse_cloglog,
       to_logits<logit_of_cloglog>},
      {"cauchit", 0, 1, cauchit, inverse_cauchit},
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
