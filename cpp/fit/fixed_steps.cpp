#include <algorithm>
#include <cmath>
#include <utility>

#include "fit/step_rule.hpp"

namespace distboost {
namespace {

constexpr int kFixedHalvings = 30;

using WeightedValues = std::vector<std::pair<double, double>>;

// The median that the sample would have if each row were repeated as often as its weight says.
double weighted_median(WeightedValues& sample, double total_weight) {
  const double half = total_weight / 2, rounding = 1e-12 * total_weight;
  auto low = sample.begin(), high = sample.end();
  double below = 0;
  while (high - low > 1) {
    const auto middle = low + (high - low) / 2;
    std::nth_element(low, middle, high);
    double through = below;
    for (auto row = low; row != middle; ++row) through += row->second;
    if (through > half + rounding) {
      high = middle;
    } else {
      low = middle;
      below = through;
    }
  }
  if (below < half - rounding) return low->first;
  return (std::max_element(sample.begin(), low)->first + low->first) / 2;
}

class FixedSteps final : public StepRule {
 public:
  FixedSteps(FitState& state, Selector& selector, double nu, Stabilization stabilization,
             bool halves)
      : state_(state),
        selector_(selector),
        nu_(nu),
        stabilization_(stabilization),
        halves_(halves),
        lengths_(state.zeros()) {}

  Update step(const std::vector<int>& parameters) override {
    // Scaling the scores scales every fit alike, so it changes the length but not the choice.
    for (const int k : parameters) lengths_[k] = nu_ / divisor(state_.score().col(k));
    const bool compare = parameters.size() > 1;
    const int winner = compare ? least_trial_risk(parameters) : parameters[0];
    if (winner < 0 || selector_.choice(winner).learner < 0) return {};
    const double before = state_.risk(), length = lengths_[winner];
    const auto add = [&](const RowBlock& block, View eta, double share) {
      const double* fit = compare ? selector_.fit(winner, block) : selector_.predict(winner, block);
      double* column = eta.col(winner);
      for (Index i = 0; i < block.count; ++i) column[i] += share * length * fit[i];
    };
    double share = 1;
    if (halves_) {
      share =
          state_.line_search(winner, kFixedHalvings, add, [&] { return state_.risk() < before; });
      if (share == 0) return {};
    } else {
      state_.move(winner, [&](const RowBlock& block, View eta) { add(block, eta, 1); });
    }
    return {winner, selector_.choice(winner).learner, share * length, before - state_.risk(),
            state_.zeros()};
  }

 private:
  // What the stabilization divides the scores by.
  double divisor(const double* scores) {
    if (stabilization_ == Stabilization::kNone) return 1;
    const auto [weights, rows, total] = state_.weights();
    sample_.clear();
    for (Index i = 0; i < rows; ++i) {
      if (weights[i] > 0) sample_.emplace_back(scores[i], weights[i]);
    }
    if (stabilization_ == Stabilization::kL2) {
      double squares;
      Reducer::sum_serially(sample_.size(), 1, &squares, 1, [&](Index i, Index) {
        squares += sample_[i].second * sample_[i].first * sample_[i].first;
      });
      return std::clamp(std::sqrt(squares / total), 1e-4, 1e4);
    }
    const double centre = weighted_median(sample_, total);
    for (auto& row : sample_) row.first = std::abs(row.first - centre);
    return std::max(weighted_median(sample_, total), 1e-4);
  }

  int least_trial_risk(const std::vector<int>& parameters) {
    PerParameter risks(state_.parameters());
    const double work = state_.row_cost() * parameters.size();
    state_.sum_blocks(
        work, risks.data(), state_.parameters(), [&](const RowBlock& block, double* part) {
          for (const int k : parameters) {
            if (selector_.choice(k).learner < 0) continue;
            part[k] = state_.trial_risk(block, k, selector_.predict(k, block), lengths_[k]);
          }
        });
    int winner = -1;
    for (const int k : parameters) {
      if (selector_.choice(k).learner < 0) continue;
      if (winner < 0 || risks[k] < risks[winner] || std::isnan(risks[winner])) winner = k;
    }
    return winner;
  }

  FitState& state_;
  Selector& selector_;
  double nu_;
  Stabilization stabilization_;
  WeightedValues sample_;
  bool halves_;
  PerParameter lengths_;
};

}  // namespace

std::unique_ptr<StepRule> fixed_steps(FitState& state, Selector& selector, double nu,
                                      Stabilization stabilization, bool halves) {
  return std::make_unique<FixedSteps>(state, selector, nu, stabilization, halves);
}

}  // namespace distboost
