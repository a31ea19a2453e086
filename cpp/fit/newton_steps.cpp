#include <algorithm>
#include <cmath>

#include "fit/step_rule.hpp"
#include "simd/sums.hpp"

namespace distboost {
namespace {

using simd::Pack;

constexpr int kNewtonHalvings = 10;

// A predicted gain below this, per unit of weight, is close to the risk's rounding error.
constexpr double kConverged = 1e-11;

struct Proposal {
  double length = 0;
  double merit = 0;
};

// Newton's length stretches a fit that its penalty has shrunk. If the stretch follows the scores
// smoothly, the path is chaotic: a rounding error can double at each update, and soon the units or
// the order of the rows change a selection. On a fine grid, rounding feeds back only where a
// stretch falls on the edge of a cell. That makes diverging paths rare, not impossible.
double quantise_step(double stretch) {
  return std::exp2(std::round(256 * std::log2(stretch)) / 256);
}

class NewtonSteps final : public StepRule {
 public:
  NewtonSteps(FitState& state, Selector& selector, ConstantFitter& constants,
              const FirstStage& stage, double nu)
      : state_(state),
        selector_(selector),
        constants_(constants),
        stage_(stage),
        nu_(nu),
        per_unit_(state.zeros()),
        max_abs_(state.pool().size()) {}

  Update step(const std::vector<int>& parameters) override {
    std::fill(max_abs_.begin(), max_abs_.end(), state_.zeros());
    for (const int k : parameters) per_unit_[k] = per_unit(k);
    SmallVector<double, 48> sums(3 * state_.parameters());
    state_.sum_blocks(1.5 * parameters.size(), sums.data(), sums.size(),
                      [&](const RowBlock& block, double* part) {
                        for (const int k : parameters) sum_along_fit(k, block, part + 3 * k);
                      });
    SmallVector<Proposal> proposals(state_.parameters(), {});
    for (const int k : parameters) proposals[k] = propose(k, &sums[3 * k]);
    for (;;) {
      const auto best =
          std::max_element(proposals.begin(), proposals.end(),
                           [](const Proposal& a, const Proposal& b) { return a.merit < b.merit; });
      if (stage_.held.any() && best->merit <= 2 * stage_.least_gain) return {};
      if (best->merit <= kConverged * state_.weights().total) return constants_alone(parameters);
      const Update update = attempt(static_cast<int>(best - proposals.begin()), best->length);
      if (update.parameter >= 0) return update;
      best->merit = 0;
    }
  }

 private:
  // A power of two that brings the fit near 1 and changes no digit. Without it h f^2 goes as the
  // fourth power of the response's unit, and overflows long before anything else does.
  double per_unit(int parameter) const {
    const double size = std::sqrt(selector_.choice(parameter).gain / state_.weights().total);
    return std::isnormal(size) ? std::ldexp(1.0, -std::ilogb(size)) : 1.0;
  }

  // Writes the weighted sums of u f, h f^2 and f^2, for the scaled fit f, scores u and curvatures
  // h.
  [[gnu::flatten]] void sum_along_fit(int parameter, const RowBlock& block, double* part) {
    if (selector_.choice(parameter).learner < 0) return;
    const double* fit = selector_.predict(parameter, block);
    const double* weights = state_.weights().values + block.first;
    const double* scores = selector_.weighted_scores(parameter) + block.first;
    const double* curvatures = state_.curvature().col(parameter) + block.first;
    Pack slope = 0.0, curvature = 0.0, squares = 0.0, max_abs = 0.0;
    const Pack scale = per_unit_[parameter];
    simd::for_each_pack(block.count, [&](auto at) {
      const Pack weight = at.valid(at.load(weights));
      const Pack f = select(weight > 0.0, at.load(fit) * scale, 0.0);
      slope += at.load(scores) * f;
      curvature += weighted(weight, at.load(curvatures)) * square(f);
      squares += weight * square(f);
      max_abs = max(max_abs, abs(f));
    });
    part[0] = sum(slope), part[1] = sum(curvature), part[2] = sum(squares);
    double& largest = max_abs_[block.thread][parameter];
    largest = std::max(largest, largest_lane(max_abs));
  }

  Proposal propose(int parameter, const double* sums) const {
    const double slope = sums[0], curvature = sums[1], squares = sums[2];
    double max_abs = 0;
    for (const PerParameter& seen : max_abs_) max_abs = std::max(max_abs, seen[parameter]);
    max_abs /= per_unit_[parameter];
    const double newton =
        quantise_step(slope / squares * per_unit_[parameter]) * squares / curvature;
    if (!(newton > 0) || !std::isfinite(newton)) return {};
    const double share =
        std::min(nu_, state_.likelihood().bounds(parameter).max_step / (newton * max_abs));
    // For an unpenalised fit this is Newton's predicted gain. A penalised one keeps its handicap,
    // or a noise factor of many levels in one parameter would beat real signal in another.
    const double gain = selector_.choice(parameter).gain * squares / curvature;
    return {share * newton, gain * share * (2 - share) / (nu_ * (2 - nu_))};
  }

  // Halves the step until the risk falls. If it never does, all is put back.
  Update attempt(int parameter, double length) {
    const double before = state_.risk();
    const auto add = [&](const RowBlock& block, View eta, double share) {
      const double *fit = selector_.fit(parameter, block), step = share * length;
      for (Index i = 0; i < block.count; ++i) eta(i, parameter) += step * fit[i];
    };
    double reduction = 0;
    const double share = state_.line_search(parameter, kNewtonHalvings, add, [&] {
      reduction = before - state_.risk();
      return reduction > 0 && std::isfinite(reduction) && derivatives_are_finite();
    });
    if (share == 0) return {};
    return {parameter, selector_.choice(parameter).learner, share * length, reduction,
            constants_.follow(reduction)};
  }

  bool derivatives_are_finite() const {
    const FitState::Totals& totals = state_.totals();
    double all = 0;
    for (int k = 0; k < state_.parameters(); ++k) all += totals.score[k] + totals.curvature[k];
    return std::isfinite(all);
  }

  // No term helps. The constants still may: after a poor start, or beyond their soft bounds.
  Update constants_alone(const std::vector<int>& parameters) {
    Update update;
    update.shift = constants_.follow(kConverged * state_.weights().total);
    double furthest = 0;
    for (int k = 0; k < state_.parameters(); ++k) {
      const double distance = std::abs(update.shift[k]) * std::sqrt(state_.totals().curvature[k]);
      if (update.shift[k] != 0 && distance >= furthest) furthest = distance, update.parameter = k;
    }
    if (update.parameter >= 0 && parameters.size() == 1) update.parameter = parameters[0];
    return update;
  }

  FitState& state_;
  Selector& selector_;
  ConstantFitter& constants_;
  const FirstStage& stage_;
  double nu_;
  PerParameter per_unit_;
  std::vector<PerParameter> max_abs_;  // The largest |f| that each thread has seen.
};

}  // namespace

std::unique_ptr<StepRule> newton_steps(FitState& state, Selector& selector,
                                       ConstantFitter& constants, const FirstStage& stage,
                                       double nu) {
  return std::make_unique<NewtonSteps>(state, selector, constants, stage, nu);
}

}  // namespace distboost
