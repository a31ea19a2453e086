// Every native family, by its gamlss.dist name.
#include <map>
#include <stdexcept>

#include "families/beta.hpp"
#include "families/binomial.hpp"
#include "families/box_cox.hpp"
#include "families/distribution.hpp"
#include "families/extreme_value.hpp"
#include "families/gamma.hpp"
#include "families/inverse_gaussian.hpp"
#include "families/location_scale.hpp"
#include "families/logarithmic.hpp"
#include "families/negative_binomial.hpp"
#include "families/poisson.hpp"
#include "families/sinh_arcsinh.hpp"
#include "families/skew_normal.hpp"
#include "families/tweedie.hpp"
#include "families/zero_modified.hpp"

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

template <class F, class = Ends>
constexpr bool kHasEnds = false;
template <class F>
constexpr bool kHasEnds<F, decltype(std::declval<F>().ends())> = true;

template <class Plain>
class FrozenFamily final : public Frozen {
 public:
  explicit FrozenFamily(const double* p)
      : Frozen(Plain::kSupport, p, Plain::kParameters), family_(p) {
    if constexpr (kHasEnds<Plain>) ends_ = family_.ends();
  }

  double inner_log_density(double y) const override { return family_.log_density(y); }
  LogTails<double> inner_log_tails(double y) const override { return family_.log_tails(y); }
  std::optional<double> closed_quantile(
      [[maybe_unused]] const LogTails<double>& tails) const override {
    if constexpr (kHasQuantile<Plain>) return family_.quantile(tails);
    return std::nullopt;
  }

 private:
  Plain family_;
};

// Fits take Family, and frozen distributions Exact.
template <template <class> class Family, template <class> class Exact>
class Erased final : public Distribution {
  using Plain = Family<double>;

 public:
  Erased() : Distribution(Plain::kParameters, Plain::kSupport) {}

  std::unique_ptr<Frozen> freeze(const double* p) const override {
    return std::make_unique<FrozenFamily<Exact<double>>>(p);
  }
  double log_density(const double* p, double y) const override { return Plain(p).log_density(y); }
  Dual log_density(const Dual* p, double y) const override {
    return Family<Dual>(p).log_density(y);
  }
  LogTails<double> log_tails(const double* p, double y) const override {
    return Plain(p).log_tails(y);
  }
  LogTails<Dual> log_tails(const Dual* p, double y) const override {
    return Family<Dual>(p).log_tails(y);
  }
  void information([[maybe_unused]] const double* p,
                   [[maybe_unused]] double* curvature) const override {
    if constexpr (kHasInformation<Plain>) Plain(p).information(curvature);
  }
};

template <template <class> class Family, template <class> class Exact = Family>
const Distribution* instance() {
  static const Erased<Family, Exact> distribution;
  return &distribution;
}

}  // namespace

const Distribution& find_distribution(const std::string& name) {
  static const std::map<std::string, const Distribution*> catalogue = {
      {"BB", instance<BetaBinomial>()},
      {"BCCG", instance<BoxCoxNormal>()},
      {"BCPE", instance<BoxCoxPower>()},
      {"BCT", instance<BoxCoxT>()},
      {"BE", instance<Beta>()},
      {"BEINF", instance<InflatedBeta>()},
      {"BI", instance<Binomial>()},
      {"EXP", instance<Exponential>()},
      {"GA", instance<Gamma>()},
      {"GB2", instance<GeneralisedBeta2>()},
      {"GEV", instance<ContinuedExtremeValue, ExtremeValue>()},
      {"GG", instance<GeneralisedGamma>()},
      {"GPD", instance<ContinuedGeneralisedPareto, GeneralisedPareto>()},
      {"GU", instance<Gumbel>()},
      {"IG", instance<InverseGaussian>()},
      {"JSU", instance<JohnsonSU>()},
      {"LO", instance<Logistic>()},
      {"LOGLOG", instance<LogLogistic>()},
      {"LOGNO", instance<LogNormal>()},
      {"NBI", instance<NegativeBinomial>()},
      {"NBII", instance<NegativeBinomial2>()},
      {"NO", instance<Normal>()},
      {"PARETO2", instance<Pareto2>()},
      {"PE", instance<PowerExponential>()},
      {"PIG", instance<PoissonInverseGaussian>()},
      {"PO", instance<Poisson>()},
      {"RG", instance<ReverseGumbel>()},
      {"SEP3", instance<SkewPower3>()},
      {"SHASHo", instance<SinhArcsinh>()},
      {"SN1", instance<SkewNormal1>()},
      {"SN2", instance<SkewNormal2>()},
      {"ST3", instance<SkewT3>()},
      {"TF", instance<StudentT>()},
      {"TW", instance<Tweedie>()},
      {"WEI", instance<Weibull>()},
      {"WEI3", instance<Weibull3>()},
      {"ZAGA", instance<ZeroAdjustedGamma>()},
      {"ZAGB2", instance<ZeroAdjustedGeneralisedBeta2>()},
      {"ZAIG", instance<ZeroAdjustedInverseGaussian>()},
      {"ZALG", instance<ZeroAdjustedLogarithmic>()},
      {"ZANBI", instance<ZeroAdjustedNegativeBinomial>()},
      {"ZINBI", instance<ZeroInflatedNegativeBinomial>()},
      {"ZIP", instance<ZeroInflatedPoisson>()},
  };
  const auto found = catalogue.find(name);
  if (found == catalogue.end()) throw std::invalid_argument("unknown family " + name);
  return *found->second;
}

}  // namespace distboost::families
