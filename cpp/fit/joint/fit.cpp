#include "fit/joint/fit.hpp"

#include <algorithm>

#include "fit/joint/search.hpp"

namespace distboost::joint {
namespace {

constexpr int kPriorRounds = 3;

std::vector<int> stages_of(const Plan& plan) {
  const ParameterSet has_terms = plan.with_terms();
  std::vector<int> stages;
  for (std::size_t k = 0; k < plan.predictors.size(); ++k) {
    const Predictor& predictor = plan.predictors[k];
    stages.push_back(predictor.constant_stage);
    if (plan.is_restricted || !predictor.has_constant || has_terms[k]) {
      stages.push_back(predictor.term_stage);
    }
  }
  std::sort(stages.begin(), stages.end());
  stages.erase(std::unique(stages.begin(), stages.end()), stages.end());
  return stages;
}

std::vector<double> log_likelihoods(FitState& state) {
  std::vector<double> out(state.rows());
  state.for_each_block(state.row_cost(), [&](const RowBlock& block) {
    const EvaluatedRows rows = state.evaluated(block);
    state.likelihood().log_likelihood(rows.prepared, rows.eta, kAllMoved, {}, &out[block.first]);
  });
  return out;
}

std::vector<double> snapshot_of(Search& search) {
  Fields fields;
  search.share(fields);
  return fields.written();
}

void restore(const std::vector<double>& snapshot, ConstView began, Search& search) {
  Fields fields(snapshot.data(), snapshot.size());
  search.share(fields);
  search.restore(began);
}

}  // namespace

ParameterSet Plan::locations() const {
  ParameterSet found;
  for (std::size_t k = 0; k < predictors.size(); ++k) found[k] = predictors[k].is_location;
  return found;
}

ParameterSet Plan::with_terms() const {
  ParameterSet found;
  for (const Candidate& candidate : candidates) found.set(candidate.parameter);
  for (const WideCandidate& candidate : wide) found.set(candidate.parameter);
  return found;
}

// The phases are the stages, then the rounds under the priors for lines, and last the convergence.
Result fit(const Likelihood& likelihood, const Sample& sample, const Plan& plan, View eta,
           ThreadPool& pool) {
  for (int k = 0; k < likelihood.parameters(); ++k) {
    for (Index i = 0; i < eta.rows; ++i) eta(i, k) += plan.predictors[k].start;
  }
  const std::vector<int> stages = stages_of(plan);
  const int n_stages = stages.size(), last_phase = n_stages + kPriorRounds;
  FitState state(likelihood, sample, eta, Keep::kCurvatures, pool);
  Search search(plan, state, pool);
  int phase = 0, resumed = -1;
  std::vector<double> first_stage, after_first;
  if (!plan.saved.empty()) {
    std::vector<double> latest;
    Fields(plan.saved.data(), plan.saved.size())(resumed, after_first, latest);
    if ((phase = resumed) > 0)
      restore(after_first, eta, search), first_stage = log_likelihoods(state);
    restore(latest, eta, search);
  }
  if (plan.save) {
    search.before_step = [&] {
      Fields fields;
      fields(phase, after_first, snapshot_of(search));
      plan.save(fields.written());
    };
  }
  for (; phase < n_stages; ++phase) {
    const bool is_last = phase + 1 == n_stages;
    if (phase != resumed) search.open_stage(stages.at(phase));
    search.select(is_last);
    if (phase > 0) continue;
    if (plan.is_restricted && search.unmask()) search.select(is_last);
    first_stage = sample.parts ? sample.parts->position() : log_likelihoods(state);
    if (plan.save) after_first = snapshot_of(search);
  }
  if (resumed < n_stages && !(plan.is_restricted && search.learn_line_priors())) phase = last_phase;
  for (; phase < last_phase; ++phase) {
    if (phase == resumed) search.select(false);
    search.average_lines();
  }
  const bool converged = search.converge();
  Result out = search.result();
  out.converged = converged;
  out.first_stage = std::move(first_stage);
  copy(state.eta(), eta);
  return out;
}

}  // namespace distboost::joint
