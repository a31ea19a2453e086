#include "fit/joint/newton.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>
#include <utility>

#include "fit/joint/selection.hpp"
#include "fit/joint/ties.hpp"

namespace distboost::joint {
namespace {

using dense::Vector;

// Shares of the diagonal that are added until the information can be factorised.
constexpr double kDampings[] = {1e-13, 1e-9, 1e-6, 1e-3, 1};
// Shrinking an effect by less than this share of its predictor's largest step does no harm.
constexpr double kHarmlessMove = 0.05;
// Of a location's variance, by the uncertainty of a scale or a shape.
constexpr double kMostInflation = 5;
// A coefficient that has kept less of its variance is determined by those given before it.
constexpr double kLeastPivot = 1e-10;
// The scores are averaged over the last ridge's variances, so in a damped fit a random effect's
// variance changes by this factor at most. Variances below the second number, as a share of a
// group's noise, are all alike.
constexpr double kVarianceStep = 2.5, kFaintVariance = 0.1;

void subtract_outer_product(const Vector& dense, const Vector& mixed, double weight, Blocks& from) {
  dense::add_outer_product(dense, -weight * dense, from.dense);
  dense::add_outer_product(mixed, -weight * dense, from.mixed);
  for (Index j = 0; j < from.sparse.cols(); ++j) {
    for (SparseMatrix::InnerIterator entry(from.sparse, j); entry; ++entry) {
      entry.valueRef() -= weight * mixed[entry.row()] * mixed[j];
    }
  }
}

// REML's variance is that given the other parameters. It matters where one of them can all but
// stand in for the location, as then the marginal variance would push it far along their ridge.
void limit_inflation(Model& model, const Rows& rows, Blocks& covariance) {
  const ParameterSet locations = rows.uncertain_locations();
  const auto has_constant = [&](int k) { return rows.free()[k] && model.constant(k).is_in(); };
  for (int k = 0; k < model.parameters(); ++k) {
    if (locations[k] || !has_constant(k)) continue;
    const Index own = model.constant(k).range.first;
    const Vector dense = covariance.dense.col(own), mixed = covariance.mixed.col(own);
    double explained = 0;
    for (int j = 0; j < model.parameters(); ++j) {
      if (!locations[j] || !has_constant(j)) continue;
      const Index at = model.constant(j).range.first;
      explained =
          std::max(explained, dense[at] / dense[own] * dense[at] / covariance.dense(at, at));
    }
    const double weight = (1 - kMostInflation * (1 - explained)) / (explained * dense[own]);
    if (weight > 0) subtract_outer_product(dense, mixed, weight, covariance);
  }
}

// Beside its random effects, only REML's share of a location's other coefficients is uncertain.
void limit_to_shares(const WorkingSet& set, const Rows& rows, Blocks& covariance) {
  for (int k = 0; k < rows.state().parameters(); ++k) {
    if (!rows.averaged()[k] || rows.reml_share(k) == 1) continue;
    const Vector variances = covariance.dense.diagonal();
    Blocks given = covariance;
    for (const Effect* effect : set.effects()) {
      const TermSpec& spec = *effect->spec;
      if (effect->parameter != k || spec.random || spec.is_ridge || spec.is_sparse()) continue;
      for (const Component& component : effect->components) {
        const auto [first, size] = component.range;
        for (Index j = first; component.is_in() && j < first + size; ++j) {
          if (!(given.dense(j, j) > kLeastPivot * variances[j])) continue;
          const Vector dense = given.dense.col(j), mixed = given.mixed.col(j);
          subtract_outer_product(dense, mixed, 1 / dense[j], given);
          subtract_outer_product(dense, mixed, (1 - rows.reml_share(k)) / dense[j], covariance);
        }
      }
    }
  }
}

}  // namespace

void Newton::refresh(double drift, Information kind) {
  // Wide ridges follow the information, and need it positive in each row.
  if (wide_.is_active()) {
    drift = rows_.kind() == Information::kWorking ? std::min(drift, 0.0) : -1;
    kind = Information::kWorking;
  }
  if (rows_.drift() > drift) {
    rows_.linearise(kind);
    for (int k = 0; k < model_.parameters() && kind != Information::kWorking; ++k) {
      if (rows_.free()[k] && !(rows_.total_information(k) > 0)) {
        rows_.linearise(kind = Information::kWorking);
      }
    }
    products_.forget();
    variances_are_stale_ = true;
  }
  rows_.update_scores();
}

void Newton::tune_sparse(Effect& effect, const Vector& score, double least_gain, Gains& gains) {
  Component& component = effect.components[0];
  if (!effect.is_in && !effect.is_trial) return;
  // Wide ridges are held as they are here, but would take some of its degrees of freedom.
  effect.dispersion *= model_.left_by_wide[effect.parameter];
  if (component.is_tied()) return;
  const Vector values = quadratic_->set().values();
  const RidgeRange range = quadratic_->sparse_range(effect);
  const double old = component.ridge;
  std::map<double, Marginal> known;
  const Profile profile = [&](double x) {
    if (const auto found = known.find(x); found != known.end()) return found->second;
    rows_.state().pool().progress().poll();
    component.ridge = std::exp(x);
    const std::unique_ptr<Posterior> posterior = quadratic_->posterior();
    component.ridge = old;
    posterior->set_score(score, values);
    const Marginal marginal = posterior->marginal();
    return known[x] = Marginal{marginal.fit, marginal.complexity - component.range.size * x};
  };
  // The faint ridge on what the penalty leaves free must not bear on the smoothness.
  const double free = std::max<Index>(effect.spec->nullity - effect.spec->centred, 0);
  const Profile restricted = [&](double x) {
    const Marginal marginal = profile(x);
    return Marginal{marginal.fit, marginal.complexity + free * x};
  };
  const double start = component.is_in() ? std::log(old) : range.upper - 10;
  const auto search = [&] {
    const double best = climb(restricted, effect.dispersion, start, range).log_ridge;
    if (!effect.spec->random || !rows_.is_damped()) return best;
    const double noise = component.range.size / rows_.total_information(effect.parameter);
    const double now = component.is_in() ? 1 / old : noise, faint = kFaintVariance * noise;
    return -std::log(std::clamp(std::exp(-best), (now + faint) / kVarianceStep - faint,
                                (now + faint) * kVarianceStep - faint));
  };
  const double x = ridge_by_rule(effect, component, profile, range,
                                 rows_.mean_information(effect.parameter), search);
  const double best = profile(x).evidence(effect.dispersion);
  effect.evidence = best - profile(quadratic_->sparse_out(effect)).evidence(effect.dispersion);
  const double surplus = effect.evidence - model_.price(effect);
  if (!effect.is_in) {
    if (surplus <= kEntryMargin) return;
    model_.enter(effect);
    gains.entries += surplus;
  } else if (surplus <= 0 && component.may_vanish()) {
    model_.leave(effect);
    component.ridge = kOut;
    gains.ridges -= surplus;
    return;
  } else {
    const double gain = component.rule == Rule::kEvidence
                            ? best - free * x / 2 - restricted(start).evidence(effect.dispersion)
                            : (x - start) * (x - start);
    if (gain <= least_gain) return;
    gains.ridges += gain;
  }
  component.ridge = std::exp(x);
}

// They must be as recent as the derivatives that they multiply, or a scale would oscillate.
bool Newton::needs_variances(const WorkingSet& set) {
  if (!variances_are_stale_ || rows_.uncertain_locations().none()) return false;
  std::vector<const Effect*> effects;
  for (const Effect* own : set.effects()) {
    if (rows_.locations()[own->parameter] && (own->is_in || own->term == 0)) effects.push_back(own);
  }
  return std::exchange(in_variances_, effects) != effects || !keeps_variances;
}

Gains Newton::revise(std::optional<double> least_gain) {
  Quadratic& quadratic = *quadratic_;
  const WorkingSet& set = quadratic.set();
  rows_.state().pool().progress().poll();
  posterior_ = quadratic.posterior();
  if (wide_.is_active())
    wide_.absorption().observe(set, posterior_->covariance(), posterior_->penalty());
  if (needs_variances(set)) {
    Blocks covariance = posterior_->covariance();
    limit_inflation(model_, rows_, covariance);
    limit_to_shares(set, rows_, covariance);
    products_.set_variances({quadratic.column_covariance(covariance), covariance.sparse,
                             model_.shared_variances, rows_.uncertain_locations()});
    rows_.update_scores();
  }
  variances_are_stale_ = false;
  const Vector score = quadratic.score();
  Gains gains;
  const std::optional<double> least_of_wide = least_gain;
  if (wide_.is_unsettled()) least_gain.reset();
  if (least_gain) dispersion_.set(quadratic, rows_);
  if (least_gain && (set.layout().sparse_columns() > 0 || !model_.ties().empty())) {
    for (std::size_t e = set.layout().dense_slots; e < set.effects().size(); ++e) {
      tune_sparse(*set.effects()[e], score, *least_gain, gains);
    }
    gains.ridges +=
        tune_ties(model_, quadratic, score, *least_gain, rows_.state().pool().progress());
    posterior_ = quadratic.posterior();
  }
  posterior_->set_score(score, set.values());
  Selection selection(model_, set, posterior_->sweep(), quadratic.information().dense.diagonal(),
                      rows_);
  if (least_gain) {
    gains.entries += selection.enter_trials();
    gains.ridges += selection.tune_ridges(*least_gain);
    gains.ridges += selection.remove_weak();
  }
  target_ = posterior_->complete(selection.constrained_mode());
  if (wide_.is_active()) gains.ridges += wide_.aim(quadratic, target_, least_of_wide);
  if (!target_.allFinite()) throw NotPositive{};
  return gains;
}

Gains Newton::aim(std::optional<double> least_gain) {
  for (const double damping : kDampings) {
    quadratic_->damp(damping);
    try {
      const Gains gains = revise(least_gain);
      for (Effect* effect : quadratic_->set().effects()) {
        effect->is_trial = false;
        for (const Component& component : effect->components) {
          if (!component.is_in())
            target_.segment(component.range.first, component.range.size).setZero();
        }
      }
      return gains;
    } catch (const NotPositive&) {
      if (rows_.kind() == Information::kWorking) continue;
      refresh(-1);
      products_.arrange(quadratic_->set().layout());
      quadratic_->project();
      return aim(least_gain);
    }
  }
  throw std::domain_error(
      "The likelihood's curvature is not finite. Check the response for gross errors, and the "
      "offsets.");
}

StepSize Newton::set_direction(const Vector& change) {
  quadratic_->set_direction(change);
  StepSize size{std::max(change.dot(quadratic_->information().times(change)), 0.0), 0};
  Vector fitted = Vector::Zero(change.size());
  for (const Effect* effect : quadratic_->set().effects()) {
    for (const Component& component : effect->components) {
      if (!component.is_in()) continue;
      auto own = fitted.segment(component.range.first, component.range.size);
      own = change.segment(component.range.first, component.range.size);
      if (component.part) size.penalty += component.ridge * dense::dot(own, own);
    }
  }
  size.penalty += dense::dot(fitted, sparse::product(quadratic_->penalty(), fitted));
  return wide_.is_active() ? wide_.add_direction(size.penalty) : size;
}

Component* Newton::most_shrunken(const Before& before) {
  Component* most = nullptr;
  double largest = kHarmlessMove;
  const double* ridge = before.ridges.data();
  for (Effect* effect : quadratic_->set().effects()) {
    for (Component& component : effect->components) {
      if (component.ridge <= *ridge++ || component.is_tied()) continue;
      const auto [first, size] = component.range;
      const double move = component.spread((target_ - before.values).segment(first, size)) /
                          rows_.state().likelihood().bounds(effect->parameter).max_step;
      if (move > largest) most = &component, largest = move;
    }
  }
  return most;
}

void Newton::undo_shrinking(const Before& before) {
  const double* ridge = before.ridges.data();
  for (Effect* effect : quadratic_->set().effects()) {
    for (Component& component : effect->components) {
      if (!component.is_tied()) component.ridge = std::min(component.ridge, *ridge);
      ++ridge;
      if (component.is_in() && effect->term != 0) model_.readmit(*effect);
    }
  }
}

Gains Newton::step(std::optional<double> least_gain) {
  posterior_.reset();
  if (rows_.are_margins_joined()) tie_effects(model_);
  quadratic_.emplace(model_, products_);
  if (wide_.is_active()) wide_.absorb(*quadratic_);
  WorkingSet& set = quadratic_->set();
  Before before{{}, set.values()};
  for (const Effect* effect : set.effects()) {
    for (const Component& component : effect->components) before.ridges.push_back(component.ridge);
  }
  Gains gains = aim(least_gain);
  StepSize size = set_direction(target_ - before.values);
  // Where an effect has saturated the likelihood, as under separation, the quadratic is flat and
  // takes it to be cheap to undo. So shrinking stands only if the whole step keeps its promise.
  Component* shrunken = most_shrunken(before);
  gains.share = rows_.step(size, shrunken != nullptr);
  if (shrunken && gains.share == 0) {
    ++shrunken->setbacks;
    undo_shrinking(before);
    aim(std::nullopt);
    size = set_direction(target_ - before.values);
    gains.share = rows_.step(size, false);
  }
  gains.step = (size.information + size.penalty) / 2;
  if (wide_.is_active()) wide_.move(gains.share);
  const bool is_whole = gains.share == 1;
  set.set_values(is_whole ? target_ : before.values + gains.share * (target_ - before.values),
                 is_whole);
  return gains;
}

}  // namespace distboost::joint
