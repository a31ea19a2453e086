#include "likelihood/native_margin.hpp"

#include "families/erased.hpp"
#include "families/location_scale.hpp"

namespace distboost {
namespace {

using families::Support;

// Where a density or a tail overflows, a finite stand-in keeps the sums over rows usable.
constexpr double kHuge = -kImpossibleRow;

constexpr double kLeastOdds = 9.85967654375977e-305;  // exp(-kFarLogit)

// Zero for NaN, and where the predictor is beyond its bounds.
Pack limited(Pack slope, Mask is_free) {
  return select(is_free & (slope == slope), simd::clamp(slope, -kHuge, kHuge), 0.0);
}

void signed_tails_to_logits(Index rows, double* tails, double* slopes) {
  simd::for_each_pack(rows, [=](auto at) {
    const Pack tail = at.load(tails);
    const Sloped other = math::sloped::log_complement(-abs(tail));
    at.store(tails, tail + select(tail < 0.0, -other.value, other.value));
    at.store(slopes, 1.0 - other.slope);
  });
}

void convert_coordinates(Index rows, void (*convert)(Index, double*, double*),
                         const MarginRows& out) {
  double slopes[kBlockRows];
  convert(rows, out.coordinate, slopes);
  for (Index k = 0; out.coordinate_slope && k < out.coordinate_slope.cols; ++k) {
    double* own = out.coordinate_slope.col(k);
    simd::for_each_pack(rows, [&](auto at) { at.store(own, at.load(own) * at.load(slopes)); });
  }
}

}  // namespace

int NativeMargin::prepared_columns() const {
  const Support support = distribution_.support;
  if (support == Support::kReal) return 1;
  const bool is_share = support == Support::kUnit || support == Support::kClosedUnit;
  return is_share || support == Support::kCounts ? 3 : 2;
}

void NativeMargin::prepare(ConstView response, View prepared) const {
  const int columns = prepared_columns();
  if (columns == response_columns()) return Margin::prepare(response, prepared);
  simd::for_each_costly_pack(response.rows, [&](auto at) {
    const families::Response y = distribution_.response(at.load(response.data));
    at.store(prepared.col(0), y.y), at.store(prepared.col(1), y.log_y);
    if (columns > 2) at.store(prepared.col(2), y.constant);
  });
}

// `Own` is the distribution's type, and `kParameters` is zero unless that tells it.
// `out` comes by value, so that the stores cannot be thought to change it.
template <class Own, int kParameters>
[[gnu::flatten]] void NativeMargin::evaluate(ConstView prepared, ConstView eta,
                                             MarginRows out) const {
  using namespace families;
  const int count = kParameters ? kParameters : parameters(), last = prepared_columns() - 1;
  const RowDerivatives& density = out.density;
  const unsigned wanted = (density.score ? +kSlopes : 0) |
                          (density.score && density.curvature ? +kInformation : 0) |
                          (out.coordinate ? +kPlace : 0) | (out.survival ? +kSurvival : 0);
  const double farthest = distribution_.coordinate == Coordinate::kLogit ? kHuge : sqrt(2 * kHuge);
  const bool sums_tails = out.coordinate && is_discrete(distribution_.support);
  const Own& distribution = static_cast<const Own&>(distribution_);
  const PredictorBounds* limits = &bounds(0);
  const auto kernel = [&](auto at) {
    const Response y{at.load(prepared.data), at.load(prepared.col(last > 0)),
                     at.load(prepared.col(last))};
    Pack p[kMostArguments];
#pragma GCC unroll 2
    for (int k = 0; k < count; ++k) {
      p[k] = simd::clamp(at.load(eta.col(k)), limits[k].lower, limits[k].upper);
    }
    p[count] = y.constant;  // The trials, if there are any.
    Evaluation own;
    // With a family compiled in, this lives in registers, and the compiler sees what stays unset.
    if constexpr (kParameters) own = {};
    if (density.score) {
      distribution.differentiate(p, y, wanted, own);
    } else {
      State state;
      distribution.freeze(p, state);
      distribution.evaluate(state, y, wanted, own);
    }
    if (!kParameters && sums_tails) distribution.sum_tails(p, y.y, wanted, own);
    at.store(density.log_likelihood, max(own.log_density.value, -kHuge));
    if (out.coordinate) at.store(out.coordinate, simd::clamp(own.place.value, -farthest, farthest));
    if (out.odds) {
      at.store(out.odds.col(0), max(own.odds[0], kLeastOdds));
      at.store(out.odds.col(1), max(own.odds[1], kLeastOdds));
    }
    if (out.survival) at.store(out.survival.data, max(own.survival.value, -kHuge));
    if (!density.score) return;
#pragma GCC unroll 2
    for (int k = 0; k < count; ++k) {
      const Mask is_free = p[k] == at.load(eta.col(k));
      at.store(density.score.col(k), limited(own.log_density.slope[k], is_free));
      if (density.curvature) {
        at.store(density.curvature.col(k), min(max(0.0, own.information[k]), kHuge * kHuge));
      }
      if (out.coordinate && out.coordinate_slope) {
        const Mask is_near = abs(own.place.value) < farthest;
        at.store(out.coordinate_slope.col(k), limited(own.place.slope[k], is_free & is_near));
      }
      if (out.survival) at.store(out.survival.col(k + 1), limited(own.survival.slope[k], is_free));
    }
  };
  if constexpr (kParameters)
    simd::for_each_pack(eta.rows, kernel);
  else
    simd::for_each_costly_pack(eta.rows, kernel);
}

// The commonest families cost less than a virtual call for each pack, so they are compiled in.
NativeMargin::NativeMargin(const families::Distribution& distribution,
                           std::vector<PredictorBounds> bounds)
    : Margin(std::move(bounds)),
      distribution_(distribution),
      evaluate_(&NativeMargin::evaluate<families::Distribution, 0>) {
  using namespace families;
  const auto compile_in = [&](const auto* own) {
    if (own) evaluate_ = &NativeMargin::evaluate<std::decay_t<decltype(*own)>, 2>;
  };
  compile_in(dynamic_cast<const Erased<Normal>*>(&distribution));
  compile_in(dynamic_cast<const Erased<LogNormal>*>(&distribution));
  compile_in(dynamic_cast<const Erased<LogLogistic>*>(&distribution));
  compile_in(dynamic_cast<const Erased<Weibull>*>(&distribution));
}

void NativeMargin::locate(ConstView prepared, ConstView eta, Coordinate coordinate,
                          const MarginRows& out) const {
  (this->*evaluate_)(prepared, eta, out);
  if (!out.coordinate) return;
  if (distribution_.has_signed_tail) convert_coordinates(eta.rows, signed_tails_to_logits, out);
  if (coordinate == distribution_.coordinate) return;
  convert_coordinates(
      eta.rows, coordinate == Coordinate::kLogit ? math::to_logits : math::to_normal_scores, out);
}

}  // namespace distboost
