#include "fit/joint/search.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "designs/cubic.hpp"
#include "fit/joint/masked.hpp"
#include "fit/joint/selection.hpp"

namespace distboost::joint {
namespace {

using dense::Vector;

// About how many coefficients are tried in one step.
constexpr double kTrialBudget = 200, kBudgetBesideWide = 60;
// Scores alone understate the evidence, so an offer of this share of the price is tried.
constexpr double kPromising = 0.6;
// The ridge that a given line starts from, as a share of its information.
constexpr double kLooseRidge = 1e-4;
// A term that has left this often in one stage is not tried again.
constexpr int kMostDepartures = 2;
// Entries that gain less than this leave the verdicts on the other candidates standing.
constexpr double kMaterialGain = 3;
// An offer of this much is all but sure to gain more.
constexpr double kClearOffer = 100;
// The information is reused until the fit has moved this far, in units of what one row says.
constexpr double kSearchDrift = 0.15, kFinalDrift = 0.03, kNewtonDrift = 0.003;
// Where rows have great leverage even that is too far, which shows as slow convergence:
// after so many steps, as a gain that does not halve.
constexpr int kReusingSteps = 6;
// A step that gains this share of the last one's gain is slow.
constexpr double kCrawl = 0.7;
// Gains at which the fit has converged. Kept terms come within 0.005 standard errors of a direct
// fit, and match it digit for digit while the rows times the squared coefficients are few.
constexpr double kTolerance = 0.02, kWideTolerance = 1e-3, kKeptTolerance = 1e-5,
                 kExactTolerance = 1e-11;
constexpr double kCheapStep = 1e8, kCostlyStep = 1e9, kRowsPerColumn = 1000;
// The ridges ignore how the information depends on them, so they may circle. They are then held.
constexpr int kMostTunings = 40, kMostSteps = 200;
// Ridges that then still gain this much were swinging, and are nowhere near their optimum.
constexpr double kSwing = 10;
constexpr int kWholeSteps = 20;
// A gain below this leaves the fit well within one standard error of its optimum.
constexpr double kNegligible = 0.5;
constexpr int kMostStalls = 6;
constexpr int kMostRounds = 1000, kSharedRounds = 4;
// Effects that make up most of the noise show one by one on more rows than the first of these, plus
// some for each term that is in. Beyond the last, the search for them would cost too much.
constexpr double kFewRows = 100, kRowsPerTerm = 3, kMostRows = 500;

}  // namespace

Search::Search(const Plan& plan, FitState& state, ThreadPool& pool)
    : plan_(plan),
      state_(state),
      pool_(pool),
      model_(plan.terms, plan.candidates, state.parameters(), state.weights().values, state.rows(),
             pool),
      rows_(state, plan.locations(), plan.with_terms(), plan.weights_are_counts),
      products_(rows_, pool),
      wide_(plan.wide, plan.copies, model_, rows_, plan.dispersion),
      newton_(model_, rows_, products_, wide_, plan.dispersion),
      shared_(model_, rows_, plan.dispersion) {
  products_.complete_variances = [this](Index first, View out) {
    if (wide_.is_active()) wide_.absorption().complete_variances(first, out);
  };
  rows_.set_restricted(plan.is_restricted);
  rows_.set_damped(plan.is_damped || state.likelihood().is_constrained());
  rows_.set_moving_end(plan.has_moving_end);
  ParameterSet cutpoints, dependence;
  for (int k = 0; k < state.parameters(); ++k) {
    model_.add_rejected(k, plan.predictors[k].screened_out);
    cutpoints[k] = plan.predictors[k].is_location && plan.predictors[k].term_stage > 0;
    dependence[k] = plan.predictors[k].is_dependence;
    rows_.set_reml_share(k, plan.predictors[k].reml_share);
    rows_.mask(k, plan.predictors[k].separated_rows);
  }
  rows_.set_certain(cutpoints);
  rows_.set_dependence(dependence);
}

ParameterSet Search::free() const {
  ParameterSet out;
  for (int k = 0; k < state_.parameters(); ++k)
    out[k] = plan_.predictors[k].constant_stage <= stage_;
  return out;
}

void Search::open_stage(int stage) {
  stage_ = stage;
  ++version_;
  const ParameterSet free = this->free();
  ParameterSet held;
  for (int k = 0; k < state_.parameters(); ++k) {
    const Predictor& predictor = plan_.predictors[k];
    held[k] = !free[k] || predictor.ridge > 0 ||
              (!predictor.has_constant && predictor.term_stage < stage);
  }
  const PerParameter shift = ConstantFitter(state_).solve(held, 1e-4);
  for (int k = 0; k < state_.parameters(); ++k) {
    const Predictor& predictor = plan_.predictors[k];
    Component& constant = model_.constant(k);
    if (predictor.constant_stage == stage) {
      constant.value = Vector::Constant(1, predictor.ridge > 0 ? 0 : predictor.start);
      constant.ridge = predictor.ridge;
    }
    if (!held[k]) constant.value[0] += shift[k], shifts_[k] += shift[k];
    // A constant that the formula lacks is the start of its terms, and then steps aside.
    if (!predictor.has_constant && predictor.term_stage == stage) constant.ridge = kOut;
  }
  rows_.set_free(free);
  newton_.refresh(0);
  for (Effect& effect : model_.effects()) effect.departures = 0;
  const auto is_due = [](const Effect& own) { return own.entry != Entry::kSelected && !own.is_in; };
  std::vector<Effect*> due = make_offers(is_due);
  std::vector<Effect*> ranked = due;
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](auto a, auto b) { return a->offer > b->offer; });
  shared_.count_exact();
  for (Effect* effect : ranked) shared_.takes(*effect);
  for (Effect* effect : due) admit(*effect);
  const auto is_kept = [](const Effect* effect) { return effect->entry == Entry::kKept; };
  if (std::any_of(due.begin(), due.end(), is_kept)) Quadratic(model_, products_).drop_aliased();
  has_moved_ = enter_wide(true) || !due.empty() || (free & held).any();
}

bool Search::enter_wide(bool only_forced) {
  ParameterSet open;
  for (int k = 0; k < state_.parameters(); ++k) open[k] = plan_.predictors[k].term_stage <= stage_;
  return wide_.enter(open, version_, only_forced);
}

void Search::admit(Effect& effect) {
  model_.enter(effect);
  const double information = rows_.total_information(effect.parameter);
  for (Component& component : effect.components) {
    if (!component.part) {
      component.ridge = information / effect.spec->design->columns();
    } else if (component.rule == Rule::kZero) {
      component.ridge = 0;
    } else {
      // Lines that matter only together would each stay shrunken for want of the other.
      const double share = component.part->penalty == 0 && !effect.is_shared ? kLooseRidge : 1;
      component.ridge = std::min(component.offered_ridge, share * information);
    }
  }
}

// The evidence of each part that is out, as if it were uncorrelated with all that is in.
std::vector<Effect*> Search::make_offers(bool (*is_wanted)(const Effect&)) {
  std::vector<Effect*> effects;
  Layout layout;
  const auto add = [&](const Effect& effect) {
    layout.add(effect.parameter, *effect.spec->design);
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
  const Vector scores = products_.scores(layout);
  PerParameter left = state_.zeros();
  for (int k = 0; k < state_.parameters(); ++k) left[k] = wide_.share_left(k);
  pool_.for_each(effects.size(), 2000, [&](Index e, int) {
    Effect& effect = *effects[e];
    const Slot& slot = layout.slots[e + state_.parameters()];
    const double information = left[effect.parameter] * rows_.total_information(effect.parameter);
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
          best_ridge(form, plan_.dispersion.of_rows(effect, rows_), RidgeRange(information), false);
      component.offered_ridge = std::exp(best.log_ridge);
      effect.chi2 = chi2_of(form, plan_.dispersion.of_rows(effect, rows_));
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
// those in the model can be worth far more than its scores suggest. On many rows that is costly, so
// it is put off, and `tries_all` cleared, while a clear offer would only call for it again.
bool Search::choose_trials(bool& tries_all) {
  std::vector<Effect*> offers = make_offers([](const Effect& effect) {
    const auto is_out = [](const Component& component) { return !component.is_in(); };
    return effect.entry == Entry::kSelected && !effect.is_shared &&
           effect.departures < kMostDepartures &&
           std::any_of(effect.components.begin(), effect.components.end(), is_out);
  });
  // Offers take the rows as independent, so among related rows many are weak by chance.
  for (int k = 0; k < state_.parameters() && !plan_.dispersion.groups; ++k) {
    // A wide ridge has the effects that are too weak to be in.
    if (plan_.predictors[k].is_location && !wide_.has(k)) model_.count_undetected(k);
  }
  const auto surplus = [&](const Effect* effect) {
    const double price = effect->is_in ? 0 : model_.price(*effect);
    return static_cast<float>(effect->offer - kPromising * price - kEntryMargin);
  };
  std::stable_sort(offers.begin(), offers.end(),
                   [&](auto a, auto b) { return surplus(a) > surplus(b); });
  tries_all &= offers.empty() || surplus(offers[0]) < kClearOffer || !is_long();
  const double budget = wide_.is_active() ? kBudgetBesideWide : kTrialBudget;
  double spent = 0;
  bool has_shared = false;
  const Effect* sparse = nullptr;
  shared_.count_exact();
  for (Effect* effect : offers) {
    if (!tries_all && surplus(effect) <= 0) break;
    if (spent >= budget && !has_shared) break;
    if (surplus(effect) > 0 && shared_.takes(*effect)) {
      effect->examined = version_;
      has_shared = true;
      continue;
    }
    if (spent >= budget) continue;
    // Crossed sparse terms fill the factor in, so they are tried one at a time.
    if (effect->spec->is_sparse()) {
      if (sparse && (sparse->kind < 0 || sparse->kind != effect->kind)) continue;
      sparse = effect;
    }
    effect->is_trial = true;
    effect->examined = version_;
    spent += std::min<Index>(effect->spec->coefficients(), 8);
  }
  return spent > 0 || has_shared;
}

// Goes to the mode under the present ridges, where the quadratic would misjudge them before: it
// holds a row at a constraint from both sides, and lacks the curvature that a random effect
// is about to meet. Returns the last step's share.
double Search::settle() {
  Gains gains;
  for (int count = 0; count < kMostTunings; ++count) {
    newton_.refresh(0);
    gains = newton_.step(std::nullopt);
    if (gains.share == 0 || (gains.share == 1 && gains.step < kNegligible)) break;
  }
  return gains.share;
}

Gains Search::step(double drift, std::optional<double> least_gain) {
  before_step();
  ParameterSet mixed;
  for (const Effect& effect : model_.effects()) {
    // A ridge is one too. With whole residuals, REML's correction is all that it needs.
    const int k = effect.parameter;
    const bool has_ridge = (effect.is_in && effect.spec->is_ridge) || wide_.has(k);
    if ((effect.is_in && effect.spec->random) || (has_ridge && rows_.reml_share(k) < 1))
      mixed.set(k);
  }
  if (plan_.averages_locations) rows_.set_averaged(mixed);
  refresh(drift);
  Gains gains = newton_.step(least_gain);
  const bool has_swung = rows_.is_damped() && rows_.averaged().any() && gains.step > kNegligible;
  if (has_swung || (gains.share < 1 && state_.likelihood().is_constrained()))
    gains.share = settle();
  is_newton_ = !plan_.is_restricted && gains.share == 1;
  // Rounds of coordinate descent are cheap beside a Newton step, so several follow each.
  for (int round = 0; round < kSharedRounds && !shared_.effects().empty(); ++round) {
    rows_.update_scores();
    const Gains own = shared_.step(least_gain.has_value());
    gains = {gains.step + own.step, gains.ridges + own.ridges, gains.entries + own.entries,
             std::min(gains.share, own.share)};
    if (own.total() < 0.1 * gains.total()) break;
  }
  ++steps_;
  pool_.progress().advance();
  return gains;
}

void Search::select(bool is_last) {
  // While terms are still entering, a step that gains less than this has come close enough.
  const double loose = 2 + 0.01 * state_.weights().total, least_gain = 0.05;
  double gain = has_moved_ ? kOut : 0;
  for (int round = 0, audited = -1, stalls = 0; round < kMostRounds; ++round) {
    for (int count = 0; gain > loose && count < kMostTunings; ++count) {
      newton_.keeps_variances = plan_.is_restricted && is_long();
      has_kept_ |= newton_.keeps_variances;
      gain = step(kSearchDrift, least_gain).total();
      version_ += gain > loose;
    }
    // Where the likelihood has no maximum the fit never settles, and no offer means anything.
    stalls += gain > loose;
    if (stalls == kMostStalls) return;
    if (!plan_.is_restricted) return;  // There is nothing to select.
    newton_.refresh(kSearchDrift);
    // They come first, or single columns would stand in for them.
    if (enter_wide(false)) {
      gain = kOut;
      continue;
    }
    bool audits = is_last && audited != version_;
    if (!choose_trials(audits)) return;
    if (audits) audited = version_;
    const Gains gains = step(kSearchDrift, least_gain);
    gain = gains.total();
    version_ += gains.entries > kMaterialGain || gain > loose;
    if (!is_last && gains.entries < loose && gain < loose) return;
  }
}

// Says whether it tried, after which the candidates must be judged again.
bool Search::unmask() {
  const Dispersion& dispersion = plan_.dispersion;
  const auto is_in = [](const Effect& effect) { return effect.is_in; };
  const double terms = std::count_if(model_.effects().begin(), model_.effects().end(), is_in);
  if (state_.weights().total > std::min(kFewRows + kRowsPerTerm * terms, kMostRows) ||
      dispersion.groups || dispersion.strictness > 1 || !shared_.effects().empty() ||
      wide_.is_active()) {
    return false;
  }
  if (state_.parts()) return state_.parts()->forgo(), false;
  ++version_;
  newton_.refresh(0);
  if (bool tries_all = true; !choose_trials(tries_all)) return false;
  for (Effect& effect : model_.effects()) {
    if (effect.spec->is_sparse()) effect.is_trial = false;
    for (Component& component : effect.components) {
      component.offered_ridge = kLooseRidge * rows_.total_information(effect.parameter);
    }
  }
  Quadratic quadratic(model_, products_);
  bool has_found = false;
  for (int k = 0; k < state_.parameters(); ++k) {
    const auto is_own = [k](const Effect& own) { return own.parameter == k && own.term != 0; };
    const auto& effects = model_.effects();
    if (!plan_.predictors[k].is_location || plan_.predictors[k].term_stage > stage_ ||
        std::none_of(effects.begin(), effects.end(), is_own))
      continue;
    rows_.aim_scores(k);
    has_found |= enter_masked(model_, quadratic, rows_, k);
  }
  for (Effect& effect : model_.effects()) effect.is_trial = false;
  ++version_;
  for (int count = 0; has_found && count < kMostTunings; ++count) {
    if (step(0, std::nullopt).total() < kTolerance) break;
  }
  has_moved_ = has_found;
  return true;
}

// It comes last, as until the clear effects are in, their neighbours would pass for weak ones.
bool Search::learn_line_priors() {
  // Among related rows, many lines are weak by chance.
  if (plan_.dispersion.groups) return false;
  std::vector<int> locations;
  for (int k = 0; k < state_.parameters(); ++k) {
    if (plan_.predictors[k].is_location && !wide_.has(k)) locations.push_back(k);
  }
  // It is learnt only now: weak lines take up their neighbours' effects, which then seem gone.
  if (plan_.score_outside && !locations.empty()) {
    model_.set_outside(plan_.score_outside(state_.eta()), plan_.dispersion.strictness);
  }
  bool has_any = false;
  for (const int k : locations) has_any |= model_.learn_line_prior(k);
  return has_any;
}

void Search::average_lines() {
  for (Effect& effect : model_.effects()) {
    if (model_.line_prior(effect)) effect.examined = -1, effect.departures = 0;
  }
  has_moved_ = false;
  select(false);
  rows_.update_scores();
  make_offers([](const Effect& own) { return own.is_line() && !own.is_in && !own.is_shared; });
}

bool Search::is_long() {
  const double rows = state_.all_rows();
  if (rows < kRowsPerColumn || plan_.has_moving_end || rows_.averaged().any()) return false;
  // However many rows there are, a level or a line can give a few of them a scale of their own.
  const auto may_be_local = [&](const Effect& own) {
    return own.is_in && own.term != 0 && !plan_.predictors[own.parameter].is_location &&
           !dynamic_cast<const CubicDesign*>(own.spec->design);
  };
  if (std::any_of(model_.effects().begin(), model_.effects().end(), may_be_local)) return false;
  const double columns = WorkingSet(model_).layout().columns;
  return rows > kRowsPerColumn * columns && rows * columns * columns > kCostlyStep &&
         plan_.wide.empty() && shared_.effects().empty();
}

double Search::tolerance() {
  const auto is_kept = [](const Candidate& own) { return own.entry == Entry::kKept; };
  const auto& candidates = plan_.candidates;
  if (!shared_.effects().empty() ||
      (!candidates.empty() && std::none_of(candidates.begin(), candidates.end(), is_kept))) {
    return kTolerance * (1 + 0.01 * shared_.effects().size());
  }
  if (wide_.is_active()) return kWideTolerance;
  const double columns = WorkingSet(model_).layout().columns;
  return state_.all_rows() * columns * columns < kCheapStep ? kExactTolerance : kKeptTolerance;
}

bool Search::converge() {
  const double tolerance = this->tolerance();
  bool was_whole = true, reuses = tolerance >= kTolerance;
  double last_gain = kOut;
  // The working information converges only linearly, which is slow among many cutpoints, and costly
  // on many rows. There the observed one is stable, too.
  bool observes = is_long() || rows_.information().has_many_constants();
  newton_.keeps_variances = false;
  if (has_kept_)
    newton_.refresh(-1, observes ? Information::kRoughlyObserved : Information::kWorking);
  for (int count = 0, stalls = 0; count < kMostSteps; ++count) {
    std::optional<double> least_gain;
    if (count < kMostTunings) least_gain = std::max(tolerance / 5, 1e-6);
    // Under a copula the working information is a few percent too large, which the reported
    // covariance of tied random effects would show.
    for (const Tie& tie : model_.ties()) {
      observes |= tie.effects[0]->spec->random && !plan_.has_moving_end;
    }
    if (plan_.is_restricted && observes && was_whole) {
      if (rows_.kind() == Information::kWorking) newton_.refresh(-1, Information::kRoughlyObserved);
      is_newton_ = true;
    }
    const Gains gains = step(reuses ? kFinalDrift : is_newton_ ? kNewtonDrift : 0, least_gain);
    if (count + 1 == kMostTunings && gains.ridges > kSwing) return false;
    was_whole = gains.share == 1;
    const bool is_quick = gains.total() < last_gain / 2 && was_whole;
    reuses &= count + 1 < kReusingSteps || is_quick;
    // Along a narrow ridge the working information crawls, and would stop short of the maximum.
    const bool crawls = gains.step > kCrawl * std::exchange(last_gain, gains.total()) && was_whole;
    observes |= count + 1 >= kReusingSteps && crawls && !plan_.has_moving_end;
    if (was_whole && gains.total() < tolerance) return true;
    // REML's correction is not in the information, so a shape can overshoot and swing for ever.
    if (count >= kWholeSteps && gains.total() > kNegligible) rows_.relax();
    // At a kink or a bound the quadratic goes on promising a little that no step can keep.
    stalls += gains.share < 1 && gains.total() < kNegligible;
    if (stalls == kMostStalls || count + 1 == kMostSteps) return gains.total() < kNegligible;
  }
  return false;
}

Result Search::result() {
  // Without selection, the fit is to be that of lm, glm or gam.
  const auto is_chosen = [](const Effect& own) { return own.is_in && own.entry != Entry::kKept; };
  ParameterSet scales;
  if (std::any_of(model_.effects().begin(), model_.effects().end(), is_chosen) ||
      wide_.is_active()) {
    for (int k = 0; k < state_.parameters(); ++k) {
      const Predictor& own = plan_.predictors[k];
      scales[k] = own.has_constant && !own.is_location && own.constant_stage < own.term_stage;
    }
  }
  Result out = report(model_, rows_, products_, newton_, shared_, scales, plan_.infers);
  for (int k = 0; k < state_.parameters(); ++k) {
    if (plan_.predictors[k].ridge > 0) out.constants[k] += plan_.predictors[k].start;
    out.prices.push_back(model_.price_of_line(k));
  }
  out.steps = steps_;
  return out;
}

}  // namespace distboost::joint
