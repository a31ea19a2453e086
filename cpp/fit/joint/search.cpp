#include "fit/joint/search.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "fit/joint/selection.hpp"

namespace distboost::joint {
namespace {

using dense::Vector;

// About how many coefficients are tried in one step.
constexpr double kTrialBudget = 200;
// Scores alone understate the evidence, so an offer of this share of the price is tried.
constexpr double kPromising = 0.6;
// A term that has left this often in one stage is not tried again.
constexpr int kMostDepartures = 2;
// Entries that gain less than this leave the verdicts on the other candidates standing.
constexpr double kMaterialGain = 3;
// The information is reused until the fit has moved this far, in units of what one row says.
constexpr double kSearchDrift = 0.15, kFinalDrift = 0.03;
// Gains at which the fit has converged. Kept terms are to match a direct fit digit for digit.
constexpr double kTolerance = 0.02, kKeptTolerance = 1e-11;
// The ridges ignore how the information depends on them, so they may circle. They are then held.
constexpr int kMostTunings = 40, kMostSteps = 200;
constexpr int kMostRounds = 1000;

class Search {
 public:
  Search(const Plan& plan, FitState& state, ThreadPool& pool, ParameterSet locations)
      : plan_(plan),
        state_(state),
        pool_(pool),
        model_(plan.terms, plan.candidates, state.parameters(), state.weights().values,
               state.rows(), pool),
        rows_(state, locations, plan.weights_are_counts),
        newton_(model_, rows_, pool, plan.scepticism) {}

  void open_stage(int stage);
  void select(bool is_last);
  bool converge();
  void report(Result& out);

 private:
  std::vector<Effect*> make_offers(bool (*is_wanted)(const Effect&));
  void admit(Effect& effect);
  bool choose_trials(bool tries_all);
  Gains step(double drift, std::optional<double> least_gain);

  const Plan& plan_;
  FitState& state_;
  ThreadPool& pool_;
  Model model_;
  Rows rows_;
  Newton newton_;
  int stage_ = 0, version_ = 0, steps_ = 0;
  bool has_moved_ = true;
};

void Search::open_stage(int stage) {
  stage_ = stage;
  ++version_;
  ParameterSet free, held;
  for (int k = 0; k < state_.parameters(); ++k) {
    const Predictor& predictor = plan_.predictors[k];
    free[k] = predictor.constant_stage <= stage;
    held[k] = !free[k] || (!predictor.has_constant && predictor.term_stage < stage);
  }
  const PerParameter shift = ConstantFitter(state_).solve(held, 1e-4);
  for (int k = 0; k < state_.parameters(); ++k) {
    const Predictor& predictor = plan_.predictors[k];
    Component& constant = model_.constant(k);
    if (predictor.constant_stage == stage) {
      constant.value = Vector::Constant(1, predictor.start);
      constant.ridge = 0;
    }
    if (!held[k]) constant.value[0] += shift[k];
    // A constant that the formula lacks is the start of its terms, and then steps aside.
    if (!predictor.has_constant && predictor.term_stage == stage) constant.ridge = kOut;
  }
  newton_.set_free(free);
  newton_.refresh(0);
  for (Effect& effect : model_.effects()) effect.departures = 0;
  const auto is_due = [](const Effect& own) { return own.entry != Entry::kSelected && !own.is_in; };
  const std::vector<Effect*> due = make_offers(is_due);
  for (Effect* effect : due) admit(*effect);
  if (!due.empty()) newton_.drop_aliased();
  has_moved_ = !due.empty();
}

void Search::admit(Effect& effect) {
  model_.enter(effect);
  const double information = rows_.total_information(effect.parameter);
  for (Component& component : effect.components) {
    if (!component.part) {
      component.ridge = information / effect.spec->design->columns();
    } else {
      component.ridge =
          component.rule == Rule::kZero ? 0 : std::min(component.offered_ridge, information);
    }
  }
}

// The evidence of each part that is out, as if it were uncorrelated with all that is in.
std::vector<Effect*> Search::make_offers(bool (*is_wanted)(const Effect&)) {
  std::vector<Effect*> effects;
  Layout layout;
  const auto add = [&](const Effect& effect) {
    layout.slots.push_back({effect.parameter, effect.spec->design, layout.columns});
    layout.columns += effect.spec->design->columns();
  };
  for (int k = 0; k < state_.parameters(); ++k) add(model_.effects()[k]);
  for (Effect& effect : model_.effects()) {
    if (effect.term == 0 || plan_.predictors[effect.parameter].term_stage > stage_) continue;
    if (!is_wanted(effect) || (effect.entry == Entry::kSelected && effect.examined == version_)) {
      continue;
    }
    effects.push_back(&effect);
    add(effect);
  }
  const Vector scores = newton_.products().scores(layout);
  pool_.for_each(effects.size(), 2000, [&](Index e, int) {
    Effect& effect = *effects[e];
    const Slot& slot = layout.slots[e + state_.parameters()];
    const double information = rows_.total_information(effect.parameter);
    // A sparse term's scores alone say little, as its penalty is not diagonal. It is always tried.
    effect.offer = effect.spec->is_sparse() ? kOut : 0;
    double hint = 0;
    for (Component& component : effect.components) {
      if (!component.part || component.is_in()) continue;
      const Part& part = *component.part;
      dense::Tridiagonal form{
          information * part.variances, {}, -scores[slot.parameter] * part.means};
      dense::add_inner_product(part.columns, scores.segment(slot.first, part.columns.rows()),
                               form.vector);
      const Optimum best =
          best_ridge(form, newton_.dispersion(effect), RidgeRange(information), false);
      component.offered_ridge = std::exp(best.log_ridge);
      effect.offer += std::max(best.evidence, 0.0);
      hint += form.vector[0] * form.vector[0] / information;
    }
    // It ranks the many that offer nothing.
    effect.offer += 1e-3 * std::min(hint, 1.0);
    if (!effect.is_in) effect.evidence = effect.spec->is_sparse() ? 0 : effect.offer;
  });
  return effects;
}

// Puts the best offers on trial. With `tries_all`, poor ones fill the budget: a term that leans on
// those in the model can be worth far more than its scores suggest.
bool Search::choose_trials(bool tries_all) {
  std::vector<Effect*> offers = make_offers([](const Effect& effect) {
    const auto is_out = [](const Component& component) { return !component.is_in(); };
    return effect.entry == Entry::kSelected && effect.departures < kMostDepartures &&
           std::any_of(effect.components.begin(), effect.components.end(), is_out);
  });
  const auto surplus = [&](const Effect* effect) {
    const double price = effect->is_in ? 0 : model_.price(*effect);
    return static_cast<float>(effect->offer - kPromising * price - kEntryMargin);
  };
  std::stable_sort(offers.begin(), offers.end(),
                   [&](auto a, auto b) { return surplus(a) > surplus(b); });
  double spent = 0;
  bool has_sparse = false;
  for (Effect* effect : offers) {
    if (spent >= kTrialBudget || (!tries_all && surplus(effect) <= 0)) break;
    // Crossed sparse terms fill the factor in, so they are tried one at a time.
    if (effect->spec->is_sparse() && std::exchange(has_sparse, true)) continue;
    effect->is_trial = true;
    effect->examined = version_;
    spent += std::min<Index>(effect->spec->coefficients(), 8);
  }
  return spent > 0;
}

Gains Search::step(double drift, std::optional<double> least_gain) {
  newton_.refresh(drift);
  const Gains gains = newton_.step(least_gain);
  ++steps_;
  pool_.progress().advance();
  return gains;
}

void Search::select(bool is_last) {
  // While terms are still entering, a step that gains less than this has come close enough.
  const double loose = 2 + 0.01 * state_.weights().total, least_gain = 0.05;
  double gain = has_moved_ ? kOut : 0;
  for (int round = 0, audited = -1; round < kMostRounds; ++round) {
    for (int count = 0; gain > loose && count < kMostTunings; ++count) {
      gain = step(kSearchDrift, least_gain).total();
    }
    newton_.refresh(kSearchDrift);
    const bool audits = is_last && audited != version_;
    if (!choose_trials(audits)) return;
    if (audits) audited = version_;
    const Gains gains = step(kSearchDrift, least_gain);
    gain = gains.total();
    if (gains.entries > kMaterialGain) ++version_;
    if (!is_last && gains.entries < loose && gain < loose) return;
  }
}

bool Search::converge() {
  const auto is_kept = [](const Candidate& own) { return own.entry == Entry::kKept; };
  const bool is_exact = plan_.candidates.empty() ||
                        std::any_of(plan_.candidates.begin(), plan_.candidates.end(), is_kept);
  const double tolerance = is_exact ? kKeptTolerance : kTolerance;
  for (int count = 0; count < kMostSteps; ++count) {
    std::optional<double> least_gain;
    if (count < kMostTunings) least_gain = std::max(tolerance / 5, 1e-6);
    const Gains gains = step(is_exact ? 0 : kFinalDrift, least_gain);
    if (gains.share == 1 && gains.total() < tolerance) return true;
    // At a kink or a bound, no share of the step may keep the quadratic's promise.
    const bool is_stuck = gains.share * gains.step < 1e-3 * tolerance && gains.share < 1;
    if (is_stuck || count + 1 == kMostSteps) return gains.total() < 0.5;
  }
  return false;
}

void Search::report(Result& out) {
  const WorkingSet& set = newton_.working_set();
  const std::vector<double> edf = newton_.degrees_of_freedom(), signals = newton_.signals();
  const Vector values = set.values();
  const Vector own = set.to_terms(values.head(set.size()).transpose()).transpose();
  const int parameters = state_.parameters();
  out.constants.assign(own.data(), own.data() + parameters);
  std::vector<Index> dense_places(parameters), sparse_places;
  for (int k = 0; k < parameters; ++k) dense_places[k] = k;
  for (Index e = parameters, first = parameters; e < static_cast<Index>(edf.size()); ++e) {
    const Effect& effect = *set.effects()[e];
    const Index size = effect.spec->coefficients();
    const Index place = first - (set.is_sparse(e) ? own.size() : 0);
    first += size;
    if (!effect.has_value()) continue;
    for (Index j = 0; j < size; ++j) {
      (set.is_sparse(e) ? sparse_places : dense_places).push_back(place + j);
    }
    const Component& last = effect.components.back();
    out.effects.push_back({static_cast<int>(&effect - model_.effects().data()) - parameters,
                           set.is_sparse(e) ? last.value : own.segment(place, size), edf[e],
                           signals[e], last.part ? last.ridge / last.part->penalty : last.ridge,
                           effect.entered});
  }
  for (std::size_t e = parameters; e < model_.effects().size(); ++e) {
    out.evidence.push_back(model_.effects()[e].evidence);
  }
  out.risk = state_.risk();
  out.price = model_.price();
  out.steps = steps_;
  if (!plan_.infers) return;
  Inference& inference = out.inference = newton_.infer();
  inference.covariance = inference.covariance(dense_places, dense_places).eval();
  inference.sparse_variances = inference.sparse_variances(sparse_places).eval();
}

std::vector<double> log_likelihoods(FitState& state) {
  std::vector<double> out(state.rows());
  state.for_each_block(state.row_cost(), [&](const RowBlock& block) {
    const EvaluatedRows rows = state.evaluated(block);
    state.likelihood().log_likelihood(rows.prepared, rows.eta, kAllMoved, {}, &out[block.first]);
  });
  return out;
}

}  // namespace

Result fit(const Likelihood& likelihood, const Sample& sample, const Plan& plan, View eta,
           ThreadPool& pool) {
  ParameterSet locations;
  std::vector<int> stages;
  for (int k = 0; k < likelihood.parameters(); ++k) {
    const Predictor& predictor = plan.predictors[k];
    locations[k] = predictor.is_location;
    stages.insert(stages.end(), {predictor.constant_stage, predictor.term_stage});
    for (Index i = 0; i < eta.rows; ++i) eta(i, k) += predictor.start;
  }
  std::sort(stages.begin(), stages.end());
  stages.erase(std::unique(stages.begin(), stages.end()), stages.end());
  FitState state(likelihood, sample, eta, Keep::kCurvatures, pool);
  Search search(plan, state, pool, locations);
  Result out;
  for (const int stage : stages) {
    search.open_stage(stage);
    search.select(stage == stages.back());
    if (stage == stages.front()) out.first_stage = log_likelihoods(state);
  }
  out.converged = search.converge();
  search.report(out);
  copy(state.eta(), eta);
  return out;
}

}  // namespace distboost::joint
