#include "fit/adaptive/growth.hpp"

#include <cmath>
#include <optional>

#include "fit/adaptive/risk.hpp"
#include "fit/adaptive/search.hpp"
#include "fit/constants.hpp"

namespace distboost::adaptive {
namespace {

// So many splits that do not pay are tried, as an interaction may need several.
constexpr size_t kPatience = 2;
constexpr double kLeastRowsPerCoefficient = 3;
constexpr int kStepsAfterSplit = 10, kSettlingSteps = 4, kSettlingSweeps = 8;
// In log-likelihood a row.
constexpr double kLinkedPrecision = 1e-6, kSettledRowGain = 1e-5;
// A weight that Wald's test values at so many times its charge is not put to a further test.
constexpr double kClearWeight = 4;

std::vector<double> units_of(const std::vector<Plan>& plans) {
  std::vector<double> units;
  for (const Plan& plan : plans) units.push_back(1 / std::sqrt(plan.ridge));
  return units;
}

std::shared_ptr<const Tree> shared(Tree tree) {
  return std::make_shared<const Tree>(std::move(tree));
}

class Growth {
 public:
  Growth(const Problem& problem, ThreadPool& pool);
  std::vector<Stage> run();

 private:
  void grow(std::vector<Stage>& stages, int k);
  Stage split(const Stage& stage, int k);
  std::optional<Tree> without_weakest_weight(const Tree& tree, int k) const;
  Stage settled(Stage stage);
  void refit_linked(Stage& stage);
  Stage refined(Stage stage, int k, std::shared_ptr<const Tree> tree, int steps);
  const RowValues& derivatives(const Stage& stage, int k);
  void place(const Stage& stage, int skipped);
  double criterion(const Stage& stage) const;
  double weight_charge(int k) const;

  const Problem& problem_;
  FitState state_;
  std::optional<FitState> linked_state_;
  Risk risk_;
  TreeFitter fitter_;
  Search search_;
  // For each parameter: the tree behind the state's predictor, and the equations of its last step.
  Trees placed_;
  std::vector<Equations> equations_;
  // For each parameter: the trees at which its steps, and its splits, last had no more to gain.
  std::vector<Trees> converged_, exhausted_;
  std::vector<double> dispersions_;
  double charge_;  // For each coefficient.
  bool are_all_moving_ = false;
};

Growth::Growth(const Problem& problem, ThreadPool& pool)
    : problem_(problem),
      state_(problem.likelihood, problem.sample, problem.eta, Keep::kPredictors, pool),
      risk_(state_, problem.eta, problem.floor, units_of(problem.plans)),
      fitter_(problem.inputs, state_.rows(), pool),
      search_(problem.inputs, std::min(state_.rows(), problem.sample_rows), pool),
      placed_(state_.parameters(), shared({})),
      equations_(state_.parameters()),
      converged_(state_.parameters()),
      exhausted_(state_.parameters()),
      dispersions_(state_.parameters(), 1.0),
      charge_(std::log(state_.weights().total) / 2) {
  for (const Plan& plan : problem.plans) {
    if (plan.is_linked && !linked_state_) {
      linked_state_.emplace(problem.likelihood, problem.sample, problem.eta, Keep::kCurvatures,
                            pool);
    }
  }
}

std::vector<Stage> Growth::run() {
  std::vector<Stage> stages{{placed_, -1, fitter_.evaluate(Tree(), risk_.of(0))}};
  const size_t most = problem_.most_splits + 1;
  for (size_t turn = 0, idle = 0;; ++turn) {
    const int k = problem_.turns[turn % problem_.turns.size()];
    are_all_moving_ |= problem_.plans[k].is_shape;
    // Between like parameters that do not split, there is nothing new to settle.
    if (!(idle && problem_.plans[k].follows_its_like)) stages.back() = settled(stages.back());
    if (idle == problem_.turns.size() || stages.size() > most) break;
    const size_t before = stages.size();
    if (exhausted_[k] != stages.back().trees) grow(stages, k);
    exhausted_[k] = stages.back().trees;
    idle = stages.size() == before ? idle + 1 : 0;
  }
  stages.resize(std::min(stages.size(), most));
  return stages;
}

void Growth::grow(std::vector<Stage>& stages, int k) {
  // Where the family is wrong, scores vary more than it says, and noise gains that much more.
  const RowValues& at = derivatives(stages.back(), k);
  double sums[2];
  Reducer::sum_serially(state_.rows(), kBlockRows, sums, 2, [&](Index first, Index count) {
    for (Index i = first; i < first + count; ++i) {
      sums[0] += double{at.scores[i]} * at.scores[i], sums[1] += at.curvatures[i];
    }
  });
  dispersions_[k] = std::max(sums[0] / (sums[1] + 1), 1.0);
  std::vector<Stage> pending;
  while (pending.size() <= kPatience && Index(stages.size()) <= problem_.most_splits + 1) {
    const Stage& last = (pending.empty() ? stages : pending).back();
    if (problem_.plans[k].usable.empty() || last.trees[k]->size() >= problem_.most_tree_splits)
      return;
    pending.push_back(split(last, k));
    Index size = 0;
    for (const auto& tree : pending.back().trees) size += tree->coefficients();
    if (kLeastRowsPerCoefficient * size > state_.weights().total) return;
    if (criterion(pending.back()) < criterion(stages.back())) {
      for (Stage& stage : pending) {
        stages.push_back(std::move(stage));
        state_.pool().progress().advance();
      }
      pending.clear();
    }
  }
}

Stage Growth::split(const Stage& stage, int k) {
  const Tree& tree = *stage.trees[k];
  const Split found =
      search_.best_split(tree, derivatives(stage, k), problem_.plans[k].usable, weight_charge(k));
  Stage best = settled(refined(stage, k, shared(tree.with_split(found)), kStepsAfterSplit));
  // The search only approximates the likelihood, so its weakest weights are put to the test.
  while (const std::optional<Tree> thinner = without_weakest_weight(*best.trees[k], k)) {
    Stage trial = refined(best, k, shared(*thinner), kStepsAfterSplit);
    if (!(criterion(trial) < criterion(best))) break;
    best = std::move(trial);
  }
  best.parameter = k;
  return best;
}

// For the last gate of the tree that was last refined. Absent if that weight is clearly needed.
std::optional<Tree> Growth::without_weakest_weight(const Tree& tree, int k) const {
  const Gate& gate = tree.splits.back().gate;
  if (gate.size() <= 2) return {};
  const auto size = [&](const Weight& w) {
    return std::abs(w.value) * problem_.inputs.spread(w.input);
  };
  const auto weakest = std::min_element(gate.begin() + 1, gate.end(),
                                        [&](auto& a, auto& b) { return size(a) < size(b); });
  const Equations& equations = equations_[k];
  const Index place = tree.coefficients() - (gate.end() - weakest);
  std::vector<double> axis(tree.coefficients());
  axis[place] = 1;
  const double variance = equations.solve(axis, 1e-6)[place];
  const double gain = std::pow(weakest->value * equations.scale[place], 2) / variance / 2;
  if (gain > kClearWeight * weight_charge(k)) return {};
  Tree thinner = tree;
  Gate& own = thinner.splits.back().gate;
  own.erase(own.begin() + (weakest - gate.begin()));
  return thinner;
}

// So that the next split is not given what more steps would have gained anyway.
Stage Growth::settled(Stage stage) {
  for (int sweep = 0; sweep < kSettlingSweeps; ++sweep) {
    const double before = criterion(stage);
    if (linked_state_) refit_linked(stage);
    for (int k = state_.parameters() - 1; k >= 0; --k) {
      const Plan& plan = problem_.plans[k];
      if (plan.is_linked || (plan.is_shape && !are_all_moving_)) continue;
      if (converged_[k] != stage.trees) stage = refined(stage, k, stage.trees[k], kSettlingSteps);
    }
    if (before - criterion(stage) < 0.2 * charge_ + kSettledRowGain * state_.rows()) break;
  }
  return stage;
}

// Moves the linked constants, and that of the parameter before them.
void Growth::refit_linked(Stage& stage) {
  const int count = state_.parameters();
  ParameterSet fixed;
  for (int k = 0; k < count; ++k) {
    fixed[k] = !problem_.plans[k].is_linked && !problem_.plans[(k + 1) % count].is_linked;
  }
  place(stage, -1);
  linked_state_->move(kAllMoved,
                      [&](const RowBlock& block, View eta) { copy(block.of(state_.eta()), eta); });
  const PerParameter shifts = ConstantFitter(*linked_state_).solve(fixed, kLinkedPrecision);
  for (int k = 0; k < count; ++k) {
    if (fixed[k]) continue;
    Tree tree = *stage.trees[k];
    tree.values[0] += shifts[k] / risk_.unit(k);
    stage.trees[k] = shared(std::move(tree));
  }
}

// The stage with a better version of `tree` for parameter k.
Stage Growth::refined(Stage stage, int k, std::shared_ptr<const Tree> tree, int steps) {
  place(stage, k);
  TreeFit fit = fitter_.refine(*tree, risk_.of(k), steps);
  equations_[k] = std::move(fit.equations);
  stage.trees[k] = fit.has_moved ? shared(std::move(fit.tree)) : tree;
  if (fit.has_converged) converged_[k] = stage.trees;
  if (std::exchange(placed_[k], stage.trees[k]) != stage.trees[k])
    risk_.keep(k, fitter_.values().fitted);
  stage.risk = fit.loss;
  return stage;
}

const RowValues& Growth::derivatives(const Stage& stage, int k) {
  place(stage, k);
  fitter_.evaluate(*stage.trees[k], risk_.of(k));
  return fitter_.values();
}

// Brings the state's predictors to the stage's trees, but for one.
void Growth::place(const Stage& stage, int skipped) {
  for (int k = 0; k < state_.parameters(); ++k) {
    if (k == skipped || placed_[k] == stage.trees[k]) continue;
    fitter_.predict(*stage.trees[k]);
    risk_.keep(k, fitter_.values().fitted);
    placed_[k] = stage.trees[k];
  }
}

// The extended BIC also charges for the choice among the inputs.
double Growth::weight_charge(int k) const {
  return dispersions_[k] * (charge_ + std::log(problem_.plans[k].usable.size() + 1.0) / 2);
}

// Half the BIC of the penalised likelihood.
double Growth::criterion(const Stage& stage) const {
  double total = stage.risk;
  for (int k = 0; k < state_.parameters(); ++k) {
    const Tree& tree = *stage.trees[k];
    total += penalty(tree) + dispersions_[k] * 2 * tree.size() * charge_ +
             (tree.coefficients() - tree.nodes()) * weight_charge(k);
  }
  return total;
}

}  // namespace

std::vector<Stage> grow(const Problem& problem, ThreadPool& pool) {
  return Growth(problem, pool).run();
}

}  // namespace distboost::adaptive
