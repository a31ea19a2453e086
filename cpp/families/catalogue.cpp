// Every native family, by its gamlss.dist name.
#include <stdexcept>

#include "families/beta.hpp"
#include "families/binomial.hpp"
#include "families/box_cox.hpp"
#include "families/erased.hpp"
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

template <template <class> class Family, bool kFitted = true>
const Erased<Family, kFitted> kErased;

template <template <class> class Family, bool kFitted = true>
constexpr const Distribution* instance() {
  return &kErased<Family, kFitted>;
}

}  // namespace

const Distribution& find_distribution(const std::string& name, bool exact) {
  if (exact && name == "GEV") return *instance<ExtremeValue, false>();
  if (exact && name == "GPD") return *instance<GeneralisedPareto, false>();
  static constexpr std::pair<const char*, const Distribution*> kCatalogue[] = {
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
      {"GEV", instance<ContinuedExtremeValue>()},
      {"GG", instance<GeneralisedGamma>()},
      {"GPD", instance<ContinuedGeneralisedPareto>()},
      {"GU", instance<Gumbel>()},
      {"IG", instance<InverseGaussian>()},
      {"JSU", instance<JohnsonSU>()},
      {"LO", instance<Logistic>()},
      {"LOGLOG", instance<LogLogistic>()},
      {"LOGNO", instance<LogNormal>()},
      {"NBI", instance<NegativeBinomial1>()},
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
  for (const auto& [own, distribution] : kCatalogue) {
    if (name == own) return *distribution;
  }
  throw std::invalid_argument("unknown family " + name);
}

}  // namespace distboost::families
