#include "fit/booster.hpp"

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
  path.shifts.insert(path.shifts.end(), update.shift.begin(), update.shift.end());
  record_risks(state, path);
  if (update.learner < 0) return;
  for (const double value : choice.coefficients) path.coefficients.push_back(update.length * value);
}

// Counts the first stage's idle turns. After enough, it releases the held parameters by an update
// of the constants alone.
Update staged(Update update, int asked, int parameters, FirstStage& stage,
              ConstantFitter& constants) {
  stage.idle_turns = update.parameter < 0 ? stage.idle_turns + 1 : 0;
  if (stage.idle_turns < (asked == kAnyParameter ? 1 : parameters)) return update;
  update.parameter = asked;
  for (int k = 0; update.parameter < 0; ++k) update.parameter = stage.held[k] ? k : -1;
  constants.hold(stage.held.reset());
  update.shift = constants.follow(stage.least_gain);
  return update;
}

// Only Newton steps have `constants`, and so a first stage.
Ending take_turns(const BoostingPlan& plan, const std::vector<LearnerSpec>& specs,
                  const FitState& state, Selector& selector, StepRule& rule, FirstStage& stage,
                  std::optional<ConstantFitter>& constants, BoostingPath& path) {
  const auto is_released = [&] { return plan.first_stage_only && stage.held.none(); };
  ParameterSet stuck;
  std::vector<int> movable;
  std::set<std::pair<int, int>> terms;
  for (Index turn = 0; turn < static_cast<Index>(plan.turns.size()) && !is_released(); ++turn) {
    state.pool().progress().advance();
    const int asked = plan.turns[turn];
    movable.clear();
    for (int k = 0; k < state.parameters(); ++k) {
      if (!stage.held[k] && !stuck[k] && (asked == k || asked == kAnyParameter))
        movable.push_back(k);
    }
    if (!movable.empty() && !selector.select(movable)) return Ending::kDiverged;
    Update update = movable.empty() ? Update{} : rule.step(movable);
    if (stage.held.any()) {
      update = staged(update, asked, state.parameters(), stage, constants.value());
    } else if (update.parameter < 0) {
      for (const int k : movable) stuck.set(k);
      if (static_cast<int>(stuck.count()) == state.parameters()) return Ending::kConverged;
    }
    if (update.parameter < 0) continue;

    stuck.reset();
    append(turn, update, selector.choice(update.parameter), state, path);
    if (!std::isfinite(state.risk()) || state.risk() > plan.risk_limit) return Ending::kDiverged;
    if (update.learner < 0 || std::holds_alternative<InterceptSpec>(specs[update.learner]))
      continue;
    if (update.learner >= plan.first_shadow) return Ending::kShadow;
    if (plan.distinct_terms == 0) continue;
    terms.emplace(update.parameter, update.learner);
    if (static_cast<Index>(terms.size()) == plan.distinct_terms) return Ending::kEnoughTerms;
  }
  return is_released() ? Ending::kReleased : Ending::kAllTurns;
}

}  // namespace

BoostingPath boost(const Likelihood& likelihood, const Sample& sample,
                   const std::vector<LearnerSpec>& specs, const Candidates& candidates,
                   const BoostingPlan& plan, View eta, std::vector<double>& hessian,
                   FirstStage& stage, int threads, Progress& progress) {
  ThreadPool pool(threads, progress);
  FitState state(likelihood, sample, eta, plan.newton ? Keep::kCurvatures : Keep::kScores, pool);
  const Learners learners = make_learners(specs, state);
  Selector selector(state, learners, candidates, plan.newton, plan.skip_hopeless);
  std::optional<ConstantFitter> constants;
  if (plan.newton) constants.emplace(state, hessian).hold(stage.held);
  const auto rule = constants
                        ? newton_steps(state, selector, *constants, stage, plan.nu)
                        : fixed_steps(state, selector, plan.nu, plan.stabilization, plan.halves);

  BoostingPath path;
  record_risks(state, path);
  path.ending = take_turns(plan, specs, state, selector, *rule, stage, constants, path);
  path.products = selector.products();
  progress.flush();
  copy(state.eta(), eta);
  if (constants) hessian = constants->hessian();
  return path;
}

}  // namespace distboost
