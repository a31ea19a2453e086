#include <algorithm>
#include <cmath>

#include "fit/step_rule.hpp"
#include "simd/weighted.hpp"

namespace distboost {
namespace {

using simd::Pack;

constexpr int kMaxHalvings = 10;

// A predicted gain below this, per unit of weight, is close to the risk's rounding error.
constexpr double kConverged = 1e-11;

// Weighted sums along a fit f, for scores u and curvatures h.
struct Profile {
  double slope = 0;      // u f
  double curvature = 0;  // h f^2
  double squares = 0;    // f^2
  double max_abs = 0;    // The largest |f|.
};

struct Proposal {
  double length = 0;
  double merit = 0;
};

// Newton's length stretches a fit that its penalty has shrunk. If the stretch follows the scores
// smoothly, the path is chaotic: a rounding error can double at each update, and soon the units or
// the order of the rows change a selection. On a fine grid, rounding does not feed back.
double quantise_step(double stretch) {
  return std::exp2(std::round(256 * std::log2(stretch)) / 256);
}

class NewtonSteps final : public StepRule {
 public:
  NewtonSteps(FitState& state, const Learners& learners, const Selector& selector,
              ConstantFitter& constants, double nu)
      : state_(state),
        learners_(learners),
        selector_(selector),
        constants_(constants),
        nu_(nu),
        fits_(state.rows(), state.parameters()),
        origin_(state.rows()),
        profiles_(state.blocks() * state.parameters()) {}

  Update step(const std::vector<int>& parameters) override {
    state_.for_each_block(1.5 * parameters.size(), [&](const RowBlock& block) {
      for (const int k : parameters) profiles_[k * state_.blocks() + block.index] = trace(k, block);
    });
    std::array<Proposal, kMaxParameters> proposals;
    for (const int k : parameters) proposals[k] = propose(k);
    for (;;) {
      const auto best =
          std::max_element(proposals.begin(), proposals.end(),
                           [](const Proposal& a, const Proposal& b) { return a.merit < b.merit; });
      if (best->merit <= kConverged * state_.total_weight()) return constants_alone(parameters);
      const Update update = attempt(static_cast<int>(best - proposals.begin()), best->length);
      if (update.parameter >= 0) return update;
      best->merit = 0;
    }
  }

 private:
  Profile trace(int parameter, const RowBlock& block) {
    const Choice& choice = selector_.choice(parameter);
    if (choice.learner < 0) return {};
    double* fit = fits_.col(parameter) + block.first;
    learners_[choice.learner]->predict(choice.coefficients.data(), block.first, block.rows, fit);
    const double* weights = state_.weights() + block.first;
    const double* scores = selector_.weighted_scores(parameter) + block.first;
    const double* curvatures = state_.curvature().col(parameter) + block.first;
    Pack slope = 0.0, curvature = 0.0, squares = 0.0, max_abs = 0.0;
    simd::for_each_pack(block.rows, [&](auto at) {
      const Pack weight = at.valid(at.load(weights));
      const Pack f = select(weight > 0.0, at.load(fit), 0.0);
      slope += at.load(scores) * f;
      curvature += weighted(weight, at.load(curvatures)) * square(f);
      squares += weight * square(f);
      max_abs = max(max_abs, abs(f));
    });
    return {sum(slope), sum(curvature), sum(squares), largest_lane(max_abs)};
  }

  Proposal propose(int parameter) const {
    Profile total;
    for (Index block = 0; block < state_.blocks(); ++block) {
      const Profile& part = profiles_[parameter * state_.blocks() + block];
      total.slope += part.slope;
      total.curvature += part.curvature;
      total.squares += part.squares;
      total.max_abs = std::max(total.max_abs, part.max_abs);
    }
    const double newton =
        quantise_step(total.slope / total.squares) * total.squares / total.curvature;
    if (!(newton > 0) || !std::isfinite(newton)) return {};
    const double share =
        std::min(nu_, state_.likelihood().bounds(parameter).max_step / (newton * total.max_abs));
    // For an unpenalised fit this is Newton's predicted gain. A penalised one keeps its handicap,
    // or a noise factor of many levels in one parameter would beat real signal in another.
    const double gain = selector_.choice(parameter).gain * total.squares / total.curvature;
    return {share * newton, gain * share * (2 - share) / (nu_ * (2 - nu_))};
  }

  // Halves the step until the risk falls. If it never does, all is put back.
  Update attempt(int parameter, double length) {
    const double before = state_.risk();
    for (int halving = 0; halving <= kMaxHalvings; ++halving, length /= 2) {
      const bool giving_up = halving == kMaxHalvings;
      state_.move(parameter, [&](const RowBlock& block, View eta) {
        double* origin = origin_.data() + block.first;
        double* column = eta.col(parameter);
        const double* fit = fits_.col(parameter) + block.first;
        if (halving == 0) std::copy_n(column, block.rows, origin);
        if (giving_up) return void(std::copy_n(origin, block.rows, column));
        for (Index i = 0; i < block.rows; ++i) column[i] = origin[i] + length * fit[i];
      });
      const double risk_reduction = before - state_.risk();
      if (!giving_up && risk_reduction > 0 && std::isfinite(risk_reduction) &&
          derivatives_are_finite()) {
        return {parameter, selector_.choice(parameter).learner, length, risk_reduction,
                constants_.follow(risk_reduction)};
      }
    }
    return {};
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
    update.shift = constants_.follow(kConverged * state_.total_weight());
    double furthest = 0;
    for (int k = 0; k < state_.parameters(); ++k) {
      const double distance = std::abs(update.shift[k]) * std::sqrt(state_.totals().curvature[k]);
      if (update.shift[k] != 0 && distance >= furthest) furthest = distance, update.parameter = k;
    }
    if (update.parameter >= 0 && parameters.size() == 1) update.parameter = parameters[0];
    return update;
  }

  FitState& state_;
  const Learners& learners_;
  const Selector& selector_;
  ConstantFitter& constants_;
  double nu_;
  Table fits_;
  std::vector<double> origin_;
  std::vector<Profile> profiles_;
};

}  // namespace

std::unique_ptr<StepRule> newton_steps(FitState& state, const Learners& learners,
                                       const Selector& selector, ConstantFitter& constants,
                                       double nu) {
  return std::make_unique<NewtonSteps>(state, learners, selector, constants, nu);
}

}  // namespace distboost
