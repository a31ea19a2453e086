// The Distribution of a family.
#pragma once

#include <new>

#include "families/distribution.hpp"

namespace distboost::families {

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

// A family that knows its logit has found that logit's odds for its density.
template <class F>
constexpr bool kHasOdds = kHasPlace<F> && kCoordinateOf<F> == Coordinate::kLogit;

inline void write(Pack x, Derived& out) { out.value = x; }
template <int... I>
void write(const Dual<I...>& x, Derived& out) {
  out.value = x.value, ((out.slope[I] = x.slope[I]), ...);
}

template <class T, class F>
void evaluate_family(const F& family, const Response& response, unsigned wanted, Evaluation& out) {
  constexpr bool kIsPlain = std::is_same_v<T, Pack>;
  if constexpr (kIsPlain && kHasPlace<F>) {
    if (wanted == kTailsAlone) {
      out.tails = family.log_tails(response), out.log_density.value = kNaN;
      return;
    }
  }
  const T log_density = family.log_density(response);
  if constexpr (kHasPlace<F>) {
    const T place = family.place(response);
    if (wanted & kPlace) write(place, out.place);
    if constexpr (kHasOdds<F>) {
      const Pack odds = exp(-abs(value(place)));
      out.odds[0] = odds, out.odds[1] = log1p(odds);
    }
  }
  if (wanted & ((kIsPlain ? +kTails : 0) | (kHasPlace<F> ? 0 : +kPlace))) {
    if constexpr (kHasTail<F>) {
      const Tail<T> tail = family.log_tail(response, log_density);
      write(tail.log * select(tail.is_lower, 1.0, -1.0), out.place);
      if constexpr (kIsPlain) {
        if (wanted & kTails) out.tails = both(tail);
      }
    } else {
      const LogTails<T> tails = tails_of(family, response, log_density);
      if constexpr (kIsPlain) out.tails = tails;
      if constexpr (!kHasPlace<F>) write(tails.lower - tails.upper, out.place);
    }
  }
  if constexpr (kHasCheapSurvival<F>) {
    if (wanted & kSurvival) write(family.log_tails(response).upper, out.survival);
  }
  write(log_density, out.log_density);
  if constexpr (!kIsPlain) {
    if (!(wanted & kInformation)) return;
#pragma GCC unroll 8
    for (int k = 0; k < F::kParameters; ++k) out.information[k] = square(out.log_density.slope[k]);
    if constexpr (kHasInformation<F>) family.information(out.information);
  }
}

// One that is not fitted has no slopes.
template <template <class> class Family, bool kFitted = true>
class Erased final : public Distribution {
  using Plain = Family<Pack>;
  using Number = DualOf<Plain::kParameters>;
  static constexpr int kArguments = Plain::kParameters + (Plain::kSupport == Support::kTrials);
  static_assert(kArguments < kMostArguments && sizeof(Plain) <= sizeof(State));

 public:
  constexpr Erased()
      : Distribution({Plain::kParameters, Plain::kSupport, kCoordinateOf<Plain>,
                      kHasCheapSurvival<Plain>, kHasOdds<Plain>, kHasTail<Plain>}) {}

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

}  // namespace distboost::families
