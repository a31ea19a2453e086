// Every native family, by its gamlss.dist name.
#include <map>
#include <stdexcept>
#include <type_traits>

#include "families/distribution.hpp"
#include "families/gamma.hpp"
#include "families/location_scale.hpp"
#include "families/negative_binomial.hpp"

namespace distboost::families {
namespace {

template <class F, class = void>
constexpr bool kHasInformation = false;
template <class F>
constexpr bool kHasInformation<F, decltype(std::declval<F>().information(nullptr))> = true;

template <class F, class = double>
constexpr bool kHasQuantile = false;
template <class F>
constexpr bool kHasQuantile<F, decltype(std::declval<F>().quantile({}))> = true;

template <template <class> class Family>
class Erased final : public Distribution {
  using Plain = Family<double>;

 public:
  Erased() : Distribution(Plain::kParameters, Plain::kSupport) {}

  double inner_log_density(const double* p, double y) const override {
    return Plain(p).log_density(y);
  }
  Dual inner_log_density(const Dual* p, double y) const override {
    return Family<Dual>(p).log_density(y);
  }
  LogTails<double> inner_log_tails(const double* p, double y) const override {
    return Plain(p).log_tails(y);
  }
  LogTails<Dual> inner_log_tails([[maybe_unused]] const Dual* p,
                                 [[maybe_unused]] double y) const override {
    if constexpr (Plain::kSupport == Support::kCounts || Plain::kSupport == Support::kTrials) {
      throw std::invalid_argument("a discrete family has no copula coordinate");
    } else {
      return Family<Dual>(p).log_tails(y);
    }
  }
  void information([[maybe_unused]] const double* p,
                   [[maybe_unused]] double* curvature) const override {
    if constexpr (kHasInformation<Plain>) Plain(p).information(curvature);
  }
  std::optional<double> closed_quantile(
      [[maybe_unused]] const double* p,
      [[maybe_unused]] const LogTails<double>& tails) const override {
    if constexpr (kHasQuantile<Plain>) return Plain(p).quantile(tails);
    return std::nullopt;
  }
};

template <template <class> class Family>
const Distribution* instance() {
  static const Erased<Family> distribution;
  return &distribution;
}

}  // namespace

const Distribution& find_distribution(const std::string& name) {
  static const std::map<std::string, const Distribution*> catalogue = {
      {"GA", instance<Gamma>()},        {"LOGLOG", instance<LogLogistic>()},
      {"LOGNO", instance<LogNormal>()}, {"NBI", instance<NegativeBinomial>()},
      {"NO", instance<Normal>()},       {"SEP3", instance<SkewPower3>()},
      {"TF", instance<StudentT>()},
  };
  const auto found = catalogue.find(name);
  if (found == catalogue.end()) throw std::invalid_argument("unknown family " + name);
  return *found->second;
}

}  // namespace distboost::families
