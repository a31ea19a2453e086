#include "fit/booster.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

namespace distboost {
namespace {

Learners make_learners(const std::vector<LearnerSpec>& specs, const FitState& state) {
  ThreadPool& pool = state.pool();
  Learners learners(specs.size());
  pool.for_each(specs.size(), 2.0 * state.rows(), [&](Index j, int) {
    learners[j] =
        std::visit([&](const auto& spec) { return make_learner(spec, state.weights()); }, specs[j]);
    pool.progress().poll();  // A large penalty takes far longer than its rows suggest.
  });
  return learners;
}

void record_risks(const FitState& state, BoostingPath& path) {
  path.risk.push_back(state.risk());
  path.held_out_risk.push_back(state.totals().held_out_risk);
}

void append(Index turn, const Update& update, const Choice& choice, const FitState& state,
            BoostingPath& path) {
  path.turn.push_back(turn);
  path.parameter.push_back(update.parameter);
  path.learner.push_back(update.learner);
  path.risk_reduction.push_back(update.risk_reduction);
  path.shifts.insert(path.shifts.end(), update.shift.begin(),
                     update.shift.begin() + state.parameters());
  record_risks(state, path);
  if (update.learner < 0) return;
  for (const double value : choice.coefficients) path.coefficients.push_back(update.length * value);
}

class Turns {
 public:
  Turns(const BoostingPlan& plan, const std::vector<LearnerSpec>& specs, const FitState& state,
        Selector& selector, StepRule& rule, BoostingPath& path)
      : plan_(plan), specs_(specs), state_(state), selector_(selector), rule_(rule), path_(path) {}

  // Takes turns until the held parameters are released, by an update of the constants alone.
  // Returns a reason to end the whole run, if there is one.
  std::optional<Ending> take_first_stage(FirstStage& stage, ConstantFitter& constants) {
    constants.hold(stage.held);
    while (stage.held.any() && next_turn(stage.held)) {
      if (!parameters_.empty() && !selector_.select(parameters_)) return Ending::kDiverged;
      Update update = parameters_.empty() ? Update{} : rule_.step(parameters_);
      stage.idle_turns = update.parameter < 0 ? stage.idle_turns + 1 : 0;
      const int asked = plan_.turns[turn_];
      if (stage.idle_turns >= (asked == kAnyParameter ? 1 : state_.parameters())) {
        update.parameter = asked;
        for (int k = 0; update.parameter < 0; ++k) update.parameter = stage.held[k] ? k : -1;
        constants.hold(stage.held.reset());
        update.shift = constants.follow(stage.least_gain);
      }
      if (update.parameter < 0) continue;
      if (const auto ending = record(update)) return ending;
    }
    if (plan_.first_stage_only && stage.held.none()) return Ending::kReleased;
    return std::nullopt;
  }

  // Takes turns until one of the plan's reasons to end applies.
  Ending take_rest() {
    ParameterSet stuck;
    while (next_turn(stuck)) {
      if (parameters_.empty()) continue;
      if (!selector_.select(parameters_)) return Ending::kDiverged;
      const Update update = rule_.step(parameters_);
      if (update.parameter < 0) {
        for (const int k : parameters_) stuck.set(k);
        if (static_cast<int>(stuck.count()) == state_.parameters()) return Ending::kConverged;
        continue;
      }
      stuck.reset();
      if (const auto ending = record(update)) return *ending;
    }
    return Ending::kAllTurns;
  }

 private:
  // Lists the parameters that may move in the next turn. False if no turn is left.
  bool next_turn(ParameterSet barred) {
    if (turn_ + 1 == static_cast<Index>(plan_.turns.size())) return false;
    const int asked = plan_.turns[++turn_];
    parameters_.clear();
    for (int k = 0; k < state_.parameters(); ++k) {
      if (!barred[k] && (asked == k || asked == kAnyParameter)) parameters_.push_back(k);
    }
    state_.pool().progress().advance();
    return true;
  }

  // Adds the update to the path. Returns a reason to end with it, if there is one.
  std::optional<Ending> record(const Update& update) {
    append(turn_, update, selector_.choice(update.parameter), state_, path_);
    if (!std::isfinite(state_.risk()) || state_.risk() > plan_.risk_limit) return Ending::kDiverged;
    if (update.learner < 0 || std::holds_alternative<InterceptSpec>(specs_[update.learner])) {
      return std::nullopt;
    }
    if (update.learner >= plan_.first_shadow) return Ending::kShadow;
    if (plan_.distinct_terms > 0) {
      terms_.emplace(update.parameter, update.learner);
      if (static_cast<Index>(terms_.size()) == plan_.distinct_terms) return Ending::kEnoughTerms;
    }
    return std::nullopt;
  }

  const BoostingPlan& plan_;
  const std::vector<LearnerSpec>& specs_;
  const FitState& state_;
  Selector& selector_;
  StepRule& rule_;
  BoostingPath& path_;
  Index turn_ = -1;
  std::vector<int> parameters_;
  std::set<std::pair<int, int>> terms_;
};

}  // namespace

BoostingPath boost(const Likelihood& likelihood, const Sample& sample,
                   const std::vector<LearnerSpec>& specs, const Candidates& candidates,
                   const BoostingPlan& plan, View eta, std::vector<double>& hessian,
                   FirstStage& stage, int threads, Progress& progress) {
  ThreadPool pool(threads, progress);
  FitState state(likelihood, sample, eta, plan.newton ? Keep::kCurvatures : Keep::kScores, pool);
  const Learners learners = make_learners(specs, state);
  Selector selector(state, learners, candidates, plan.newton, plan.screening);
  std::optional<ConstantFitter> constants;
  if (plan.newton) constants.emplace(state, hessian);
  const auto rule = constants ? newton_steps(state, selector, *constants, stage, plan.nu)
                              : fixed_steps(state, selector, plan.nu, plan.stabilization);

  BoostingPath path;
  record_risks(state, path);
  Turns turns(plan, specs, state, selector, *rule, path);
  const auto early = constants ? turns.take_first_stage(stage, *constants) : std::nullopt;
  path.ending = early ? *early : turns.take_rest();
  path.products = selector.products();
  progress.flush();
  copy(state.eta(), eta);
  if (constants) hessian = constants->hessian();
  return path;
}

}  // namespace distboost
