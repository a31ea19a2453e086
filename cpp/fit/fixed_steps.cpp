#include <cmath>

#include "fit/step_rule.hpp"

namespace distboost {
namespace {

class FixedSteps final : public StepRule {
 public:
  FixedSteps(FitState& state, const Learners& learners, const Selector& selector, double nu,
             Stabilization stabilization)
      : state_(state),
        learners_(learners),
        selector_(selector),
        nu_(nu),
        stabilizer_(stabilization, state.weights(), state.rows()),
        fits_(state.rows(), state.parameters()),
        block_risks_(state.blocks()) {}

  Update step(const std::vector<int>& parameters) override {
    // Scaling the scores scales every fit alike, so it changes the length but not the choice.
    for (const int k : parameters) lengths_[k] = nu_ / stabilizer_.divisor(state_.score().col(k));
    const bool compare = parameters.size() > 1;
    const int winner = compare ? least_trial_risk(parameters) : parameters[0];
    if (winner < 0 || selector_.choice(winner).learner < 0) return {};
    const double before = state_.risk(), length = lengths_[winner];
    state_.move(winner, [&](const RowBlock& block, View eta) {
      const double* fit = compare ? fits_.col(winner) + block.first : predict(winner, block);
      double* column = eta.col(winner);
      for (Index i = 0; i < block.rows; ++i) column[i] += length * fit[i];
    });
    return {winner, selector_.choice(winner).learner, length, before - state_.risk(), {}};
  }

 private:
  const double* predict(int parameter, const RowBlock& block) {
    const Choice& choice = selector_.choice(parameter);
    double* fit = fits_.col(parameter) + block.first;
    learners_[choice.learner]->predict(choice.coefficients.data(), block.first, block.rows, fit);
    return fit;
  }

  int least_trial_risk(const std::vector<int>& parameters) {
    state_.for_each_block(state_.row_cost() * parameters.size(), [&](const RowBlock& block) {
      for (const int k : parameters) {
        if (selector_.choice(k).learner < 0) continue;
        block_risks_[block.index][k] = state_.trial_risk(block, k, predict(k, block), lengths_[k]);
      }
    });
    int winner = -1;
    double least = 0;
    for (const int k : parameters) {
      if (selector_.choice(k).learner < 0) continue;
      double risk = 0;
      for (const PerParameter& block : block_risks_) risk += block[k];
      if (winner < 0 || risk < least || std::isnan(least)) winner = k, least = risk;
    }
    return winner;
  }

  FitState& state_;
  const Learners& learners_;
  const Selector& selector_;
  double nu_;
  Stabilizer stabilizer_;
  PerParameter lengths_{};
  Table fits_;
  std::vector<PerParameter> block_risks_;
};

}  // namespace

std::unique_ptr<StepRule> fixed_steps(FitState& state, const Learners& learners,
                                      const Selector& selector, double nu,
                                      Stabilization stabilization) {
  return std::make_unique<FixedSteps>(state, learners, selector, nu, stabilization);
}

}  // namespace distboost
