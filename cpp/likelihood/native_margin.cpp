#include "likelihood/native_margin.hpp"

namespace distboost {
namespace {

using families::Support;

// Where a density or a tail overflows, a finite stand-in keeps the sums over rows usable.
constexpr double kHuge = -kImpossibleRow;

// Zero for NaN, and where the predictor is beyond its bounds.
Pack limited(Pack slope, Mask is_free) {
  return select(is_free & (slope == slope), simd::clamp(slope, -kHuge, kHuge), 0.0);
}

// A pass of its own: two short loops keep the processor busier than one long one.
void convert_coordinates(Index rows, Coordinate to, const MarginRows& out) {
  const auto convert =
      to == Coordinate::kLogit ? math::logit_of_normal_score : math::normal_score_of_logit;
  simd::for_each_pack(rows, [&](auto at) {
    const Sloped place = convert(at.load(out.coordinate));
    at.store(out.coordinate, place.value);
    for (Index k = 0; out.coordinate_slope && k < out.coordinate_slope.cols; ++k) {
      at.store(out.coordinate_slope.col(k), at.load(out.coordinate_slope.col(k)) * place.slope);
    }
  });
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
  simd::for_each_pack(response.rows, [&](auto at) {
    const families::Response y = distribution_.response(at.load(response.data));
    at.store(prepared.col(0), y.y), at.store(prepared.col(1), y.log_y);
    if (columns > 2) at.store(prepared.col(2), y.constant);
  });
}

// The commonest numbers of parameters are constants, and any other is zero here.
// `out` comes by value, so that the stores cannot be thought to change it.
template <int kParameters>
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
  const PredictorBounds* limits = &bounds(0);
  simd::for_each_pack(eta.rows, [&, &distribution = distribution_](auto at) {
    const Response y{at.load(prepared.data), at.load(prepared.col(last > 0)),
                     at.load(prepared.col(last))};
    Pack p[kMostArguments];
    for (int k = 0; k < count; ++k) {
      p[k] = simd::clamp(at.load(eta.col(k)), limits[k].lower, limits[k].upper);
    }
    p[count] = y.constant;  // The trials, if there are any.
    Evaluation own;
    if (density.score) {
      distribution.differentiate(p, y, wanted, own);
    } else {
      State state;
      distribution.freeze(p, state);
      distribution.evaluate(state, y, wanted, own);
    }
    if (sums_tails) distribution.sum_tails(p, y.y, wanted, own);
    at.store(density.log_likelihood, max(own.log_density.value, -kHuge));
    if (out.coordinate) at.store(out.coordinate, simd::clamp(own.place.value, -farthest, farthest));
    if (out.survival) at.store(out.survival.data, max(own.survival.value, -kHuge));
    for (int k = 0; density.score && k < count; ++k) {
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
  });
}

void NativeMargin::locate(ConstView prepared, ConstView eta, Coordinate coordinate,
                          const MarginRows& out) const {
  parameters() == 2 ? evaluate<2>(prepared, eta, out) : evaluate<0>(prepared, eta, out);
  if (out.coordinate && coordinate != distribution_.coordinate) {
    convert_coordinates(eta.rows, coordinate, out);
  }
}

}  // namespace distboost
