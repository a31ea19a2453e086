#include "families/links.hpp"

#include <array>
#include <stdexcept>

#include "math/special.hpp"

namespace distboost {
namespace {

using math::kInfinity, math::kPi;

// Each inverse is written once, for a T that is a double or a Pack.
template <class T>
using Linked = std::array<T, kLinkedColumns>;

double each(double (*function)(double), double x) { return function(x); }
[[gnu::noinline]] Pack each(double (*function)(double), Pack x) {
  return math::each_lane([=](Index i) { return function(x[i]); });
}

template <Pack (*link)(Pack)>
void each_predictor(Index rows, const double* parameters, double* out) {
  simd::for_each_costly_pack(rows, [=](auto at) { at.store(out, link(at.load(parameters))); });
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

struct Identity {
  template <class T>
  static Linked<T> at(T eta) {
    return {eta, 1.0, 0.0, 1.0 - eta};
  }
};

template <int kShift>
struct Exponential {
  template <class T>
  static Linked<T> at(T eta) {
    const T power = exp(eta);
    return {power + kShift, power, power, (1 - kShift) - power};
  }
};

// The predictor is parameter^(kHalves / 2).
template <int kHalves>
struct Root {
  template <class T>
  static Linked<T> at(T eta) {
    constexpr double kPower = 2.0 / kHalves;
    const T x = each([](double y) { return y < 0 ? math::kNaN : std::pow(y, kPower); }, eta);
    const T slope = kPower * x / eta;
    return {x, slope, (kPower - 1) * slope / eta, 1.0 - x};
  }
};

template <int kLeast>
struct Logistic {
  template <class T>
  static Linked<T> at(T eta) {
    const T odds = exp(-eta), p = 1.0 / (1.0 + odds), q = 1.0 / (1.0 + 1.0 / odds);
    return {p + kLeast, p * q, p * q * (q - p), kLeast ? -p : q};
  }
};

Pack probit(Pack p) { return math::normal_score({log(p), log1p(-p)}); }

double normal_cdf(double z) { return 0.5 * std::erfc(-z / std::sqrt(2.0)); }
Pack normal_cdf(Pack z) { return math::normal_cdf(z); }

struct NormalCdf {
  template <class T>
  static Linked<T> at(T eta) {
    const T density = exp(-0.5 * eta * eta - math::kLogRoot2Pi);
    return {normal_cdf(eta), density, -eta * density, normal_cdf(-eta)};
  }
};

struct ExtremeCdf {
  template <class T>
  static Linked<T> at(T eta) {
    const T hazard = exp(eta), density = exp(eta - hazard);
    return {-expm1(-hazard), density, density * (1.0 - hazard), exp(-hazard)};
  }
};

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

struct CauchyCdf {
  template <class T>
  static Linked<T> at(T eta) {
    const auto above = [](double x) { return std::atan2(1, x) / kPi; };
    const T density = 1.0 / (kPi * (1.0 + eta * eta));
    return {each(above, -eta), density, -2 * kPi * eta * density * density, each(above, eta)};
  }
};

template <Pack (*link)(Pack), class Inverse>
Link link_of(const char* name, double lower, double upper,
             decltype(Link::to_logits) to_logits = nullptr) {
  const auto inverse = [](const double* predictors, View out) {
    simd::for_each_costly_pack(out.rows, [&](simd::AnyPack at) {
      const Linked<Pack> own = Inverse::at(at.load(predictors));
      for (int j = 0; j < kLinkedColumns; ++j) at.store(out.col(j), own[j]);
    });
  };
  return {name,
          lower,
          upper,
          each_predictor<link>,
          [](double eta) { return Inverse::at(eta)[kParameter]; },
          inverse,
          to_logits};
}

}  // namespace

const std::vector<Link>& all_links() {
  static const std::vector<Link> links = {
      link_of<identity, Identity>("identity", -kInfinity, kInfinity),
      link_of<log_above<0>, Exponential<0>>("log", 0, kInfinity),
      link_of<log_above<1>, Exponential<1>>("logshiftto1", 1, kInfinity),
      link_of<log_above<2>, Exponential<2>>("logshiftto2", 2, kInfinity),
      link_of<logit_above<0>, Logistic<0>>("logit", 0, 1),
      link_of<logit_above<1>, Logistic<1>>("logit1to2", 1, 2),
      link_of<probit, NormalCdf>("probit", 0, 1, math::to_logits),
      link_of<cloglog, ExtremeCdf>("cloglog", 0, 1, cloglog_to_logits),
      link_of<cauchit, CauchyCdf>("cauchit", 0, 1),
      link_of<power_of<1>, Root<1>>("sqrt", 0, kInfinity),
      link_of<power_of<-2>, Root<-2>>("inverse", 0, kInfinity),
      link_of<power_of<4>, Root<4>>("mu^2", 0, kInfinity),
      link_of<power_of<-4>, Root<-4>>("1/mu^2", 0, kInfinity),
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
