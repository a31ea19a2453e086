// Every native family, by its gamlss.dist name.
#include <map>
#include <new>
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

template <class F, class = Pack>
constexpr bool kHasQuantile = false;
template <class F>
constexpr bool kHasQuantile<F, decltype(std::declval<F>().quantile({}))> = true;

template <class F, class = Ends>
constexpr bool kHasEnds = false;
template <class F>
constexpr bool kHasEnds<F, decltype(std::declval<F>().ends())> = true;

template <class F, class = void>
constexpr bool kHasPlace = false;
template <class F>
constexpr bool kHasPlace<F, decltype(void(std::declval<F>().place({})))> = true;

void write(Pack x, Derived& out) { out.value = x; }
template <int... I>
void write(const Dual<I...>& x, Derived& out) {
  out.value = x.value, ((out.slope[I] = x.slope[I]), ...);
}

template <class T, class F>
void evaluate_family(const F& family, const Response& response, unsigned wanted, Evaluation& out) {
  constexpr bool kIsPlain = std::is_same_v<T, Pack>;
  const T log_density = family.log_density(response);
  if constexpr (kHasPlace<F>) {
    if (wanted & kPlace) write(family.place(response), out.place);
  }
  if (wanted & ((kIsPlain ? +kTails : 0) | (kHasPlace<F> ? 0 : +kPlace))) {
    const LogTails<T> tails = family.log_tails(response);
    if constexpr (kIsPlain) out.tails = tails;
    if constexpr (!kHasPlace<F>) write(tails.lower - tails.upper, out.place);
  }
  if constexpr (kHasCheapSurvival<F>) {
    if (wanted & kSurvival) write(family.log_tails(response).upper, out.survival);
  }
  write(log_density, out.log_density);
  if constexpr (!kIsPlain) {
    if (!(wanted & kInformation)) return;
    for (int k = 0; k < F::kParameters; ++k) out.information[k] = square(out.log_density.slope[k]);
    if constexpr (kHasInformation<F>) family.information(out.information);
  }
}

template <template <class> class Family, bool kFitted>
class Erased final : public Distribution {
  using Plain = Family<Pack>;
  using Number = DualOf<Plain::kParameters>;
  static constexpr int kArguments = Plain::kParameters + (Plain::kSupport == Support::kTrials);
  static_assert(kArguments < kMostArguments && sizeof(Plain) <= sizeof(State));

 public:
  Erased()
      : Distribution({Plain::kParameters, Plain::kSupport, kCoordinateOf<Plain>,
                      kHasCheapSurvival<Plain>}) {}

  [[gnu::flatten]] void freeze(const Pack* p, State& state) const override {
    new (state.bytes) Plain(p);
  }
  [[gnu::flatten]] void evaluate(const State& state, const Response& y, unsigned wanted,
                                 Evaluation& out) const override {
    evaluate_family<Pack>(family(state), y, wanted, out);
  }
  std::optional<Ends> ends([[maybe_unused]] const State& state) const override {
    if constexpr (kHasEnds<Plain>) return family(state).ends();
    return std::nullopt;
  }
  std::optional<Pack> quantile([[maybe_unused]] const State& state,
                               [[maybe_unused]] const LogTails<Pack>& tails) const override {
    if constexpr (kHasQuantile<Plain>) return family(state).quantile(tails);
    return std::nullopt;
  }
  [[gnu::flatten]] void differentiate([[maybe_unused]] const Pack* p,
                                      [[maybe_unused]] const Response& y,
                                      [[maybe_unused]] unsigned wanted,
                                      [[maybe_unused]] Evaluation& out) const override {
    if constexpr (kFitted) {
      evaluate_family<Number>(with_slopes(p, std::make_integer_sequence<int, kArguments>{}), y,
                              wanted, out);
    }
  }

 private:
  static const Plain& family(const State& state) {
    return *std::launder(reinterpret_cast<const Plain*>(state.bytes));
  }
  template <int... I>
  static auto with_slopes(const Pack* p, std::integer_sequence<int, I...>) {
    const Number arguments[] = {Number::variable(p[I], I)...};
    return Family<Number>(arguments);
  }
};

template <template <class> class Family, bool kFitted = true>
const Distribution* instance() {
  static const Erased<Family, kFitted> distribution;
  return &distribution;
}

}  // namespace

const Distribution& find_distribution(const std::string& name, bool exact) {
  if (exact && name == "GEV") return *instance<ExtremeValue, false>();
  if (exact && name == "GPD") return *instance<GeneralisedPareto, false>();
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
  const auto found = catalogue.find(name);
  if (found == catalogue.end()) throw std::invalid_argument("unknown family " + name);
  return *found->second;
}

}  // namespace distboost::families
