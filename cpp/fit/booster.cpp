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

void record(Index turn, const Update& update, const Choice& choice, const FitState& state,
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

// Takes the plan's turns until one of its reasons to end applies.
Ending take_turns(const BoostingPlan& plan, const std::vector<LearnerSpec>& specs,
                  const FitState& state, Selector& selector, StepRule& rule, BoostingPath& path) {
  std::set<std::pair<int, int>> terms;
  std::vector<int> parameters;
  ParameterSet stuck;
  for (Index turn = 0; turn < static_cast<Index>(plan.turns.size()); ++turn) {
    parameters.clear();
    for (int k = 0; k < state.parameters(); ++k) {
      if (!stuck[k] && (plan.turns[turn] == k || plan.turns[turn] == kAnyParameter)) {
        parameters.push_back(k);
      }
    }
    state.pool().progress().advance();
    if (parameters.empty()) continue;
    if (!selector.select(parameters)) return Ending::kDiverged;
    const Update update = rule.step(parameters);
    if (update.parameter < 0) {
      for (const int k : parameters) stuck.set(k);
      if (static_cast<int>(stuck.count()) == state.parameters()) return Ending::kConverged;
      continue;
    }
    stuck.reset();
    record(turn, update, selector.choice(update.parameter), state, path);
    if (!std::isfinite(state.risk()) || state.risk() > plan.risk_limit) return Ending::kDiverged;
    if (update.learner < 0 || std::holds_alternative<InterceptSpec>(specs[update.learner])) {
      continue;
    }
    if (update.learner >= plan.first_shadow) return Ending::kShadow;
    if (plan.distinct_terms > 0) {
      terms.emplace(update.parameter, update.learner);
      if (static_cast<Index>(terms.size()) == plan.distinct_terms) return Ending::kEnoughTerms;
    }
  }
  return Ending::kAllTurns;
}

}  // namespace

BoostingPath boost(const Likelihood& likelihood, const Sample& sample,
                   const std::vector<LearnerSpec>& specs, const Candidates& candidates,
                   const BoostingPlan& plan, View eta, std::vector<double>& hessian, int threads,
                   Progress& progress) {
  ThreadPool pool(threads, progress);
  FitState state(likelihood, sample, eta, plan.newton ? Keep::kCurvatures : Keep::kScores, pool);
  const Learners learners = make_learners(specs, state);
  Selector selector(state, learners, candidates, plan.newton, plan.screening);
  std::optional<ConstantFitter> constants;
  if (plan.newton) constants.emplace(state, hessian);
  const auto rule = constants ? newton_steps(state, selector, *constants, plan.nu)
                              : fixed_steps(state, selector, plan.nu, plan.stabilization);

  BoostingPath path;
  record_risks(state, path);
  path.ending = take_turns(plan, specs, state, selector, *rule, path);
  path.products = selector.products();
  progress.flush();
  copy(state.eta(), eta);
  if (constants) hessian = constants->hessian();
  return path;
}

}  // namespace distboost
