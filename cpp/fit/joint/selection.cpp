#include "fit/joint/selection.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "fit/learners/cone.hpp"

namespace distboost::joint {
namespace {

using dense::Matrix, dense::Vector;

// A part with less evidence than this is shrunken to nothing.
constexpr double kNoEvidence = 0.005;
// An update of the sweep loses as many digits as the ridge changes by, so a ridge moves in stages.
constexpr double kLongestChange = 10;
// Two lines are tried as a pair if each leaves a share of the other's information between these.
constexpr double kCopies = 1e-9, kCorrelated = 0.5;
constexpr int kEntryPasses = 4;
// After a setback a ridge rises only slowly, and after this many not at all.
constexpr int kMostSetbacks = 2;

template <class Value>
std::vector<std::pair<double, Effect*>> ranked(const std::vector<Effect*>& effects, Value value) {
  std::vector<std::pair<double, Effect*>> out;
  for (Effect* effect : effects) {
    if (const double own = value(*effect); own > 0) out.emplace_back(own, effect);
  }
  // Rounding must not decide between copies of one column.
  for (auto& entry : out) entry.first = static_cast<float>(entry.first);
  std::stable_sort(out.begin(), out.end(), [](auto a, auto b) { return a.first > b.first; });
  return out;
}

}  // namespace

double ridge_by_rule(const Effect& effect, const Component& component, const Profile& profile,
                     const RidgeRange& range, double mean_information,
                     const std::function<double()>& search) {
  const TermSpec& spec = *effect.spec;
  if (component.rule == Rule::kEvidence) {
    if (component.setbacks == 0 || !component.is_in()) return search();
    const double rise = component.setbacks < kMostSetbacks ? 1.0 / component.setbacks : 0;
    return std::min(search(), std::log(component.ridge) + rise);
  }
  if (component.rule == Rule::kEdf) {
    const double start = component.is_in() ? std::log(component.ridge) : range.upper - 12;
    return ridge_for_edf(profile, *spec.df, start, range);
  }
  const double penalty = component.part ? component.part->penalty : 1;
  const double lambda = component.rule == Rule::kLambda ? *spec.lambda : 0;
  return std::max(std::log(lambda * penalty * mean_information), range.lower);
}

Selection::Selection(Model& model, const WorkingSet& set, Sweep& sweep, Vector information,
                     const Rows& rows)
    : model_(model),
      sweep_(sweep),
      information_(std::move(information)),
      rows_(rows),
      effects_(set.effects().begin() + model.parameters(),
               set.effects().begin() + set.layout().dense_slots) {
  for (const Effect* effect : effects_) {
    if (effect->spec->constraint) constrained_.push_back(effect);
  }
}

Optimum Selection::optimum(const Effect& effect, const Component& component, double* now) const {
  const dense::Tridiagonal form = sweep_.adjusted(component.range);
  const RidgeRange range(information_[component.range.first]);
  if (const LinePrior* prior = model_.line_prior(effect); prior && form.diagonal[0] > 0) {
    const double information = form.diagonal[0], chi2 = chi2_of(form, effect.dispersion);
    const double share = prior->shrinkage(chi2), evidence = line_evidence(chi2);
    const double change = share - information / (information + component.ridge);
    if (now) *now = evidence - change * change * chi2 / 2;
    return {std::clamp(std::log(information * (1 / share - 1)), range.lower, range.upper),
            evidence};
  }
  const Profile profile = [&](double x) { return marginal_at(form, std::exp(x)); };
  const double x =
      ridge_by_rule(effect, component, profile, range, rows_.mean_information(effect.parameter),
                    [&] { return best_ridge(form, effect.dispersion, range).log_ridge; });
  if (now) *now = marginal_at(form, component.ridge).evidence(effect.dispersion);
  return {x, profile(x).evidence(effect.dispersion)};
}

// A part whose ridge the user fixed, or that a constraint ties to the rest, comes and goes only
// with its term.
bool Selection::may_leave(const Effect& effect, const Component& component) const {
  return effect.entry == Entry::kSelected && component.rule == Rule::kEvidence &&
         !effect.spec->constraint && component.may_vanish();
}

double Selection::evidence_out(const Effect& effect) const {
  double total = 0;
  for (const Component& component : effect.components) {
    if (component.is_in() || component.range.size == 0) continue;
    const double own = optimum(effect, component).evidence;
    total += may_leave(effect, component) ? std::max(own, 0.0) : own;
  }
  return total;
}

double Selection::evidence_in(const Effect& effect) const {
  double total = 0;
  for (const Component& component : effect.components) {
    if (component.is_in()) total += optimum(effect, component).evidence;
  }
  return effect.spec->constraint ? total - constrain({&effect}).cost / effect.dispersion : total;
}

void Selection::set_ridge(Component& component, double ridge) {
  if (component.is_in() && ridge < kOut) {
    const double most = std::exp(kLongestChange);
    ridge = std::clamp(ridge, component.ridge / most, component.ridge * most);
  }
  sweep_.set_ridge(component.range, ridge);
  component.ridge = ridge;
}

double Selection::enter_trials() {
  const auto surplus = [&](Effect& effect) {
    if (!effect.is_trial) return 0.0;
    const double evidence = evidence_out(effect);
    if (effect.is_in) return evidence - kEntryMargin;
    effect.evidence = evidence;
    return evidence - model_.price(effect) - kEntryMargin;
  };
  double gain = 0;
  for (int pass = 0; pass < kEntryPasses; ++pass) {
    const auto offers = ranked(effects_, surplus);
    if (offers.empty()) break;
    for (const auto& [before, effect] : offers) {
      // One that has lost much to an earlier entry waits for the next ranking.
      const double now = surplus(*effect);
      if (now <= (pass + 1 < kEntryPasses ? before / 2 : 0)) continue;
      for (Component& component : effect->components) {
        if (component.is_in() || component.range.size == 0) continue;
        const Optimum best = optimum(*effect, component);
        if (may_leave(*effect, component) && best.evidence < 2 * kNoEvidence) continue;
        set_ridge(component, std::exp(best.log_ridge));
      }
      effect->is_trial = false;
      model_.enter(*effect);
      gain += now;
    }
  }
  return gain > 0 ? gain : enter_best_pair();
}

// Two correlated lines may say nothing alone and much by their difference.
double Selection::enter_best_pair() {
  std::vector<Effect*> lines;
  for (Effect* effect : effects_) {
    if (!effect->is_trial || effect->is_in || effect->components.empty()) continue;
    const Component& line = effect->components[0];
    if (line.range.size == 1 && may_leave(*effect, line)) lines.push_back(effect);
  }
  std::array<std::pair<Effect*, double>, 2> best{};  // With their ridges.
  double most = kEntryMargin;
  for (std::size_t m = 0; m < lines.size(); ++m) {
    for (std::size_t n = 0; n < m; ++n) {
      Effect &one = *lines[m], &other = *lines[n];
      const Index i = one.components[0].range.first, j = other.components[0].range.first;
      const double a = sweep_.information(i, i), b = sweep_.information(j, j);
      const double c = sweep_.information(i, j), left = 1 - c / a * (c / b);
      if (one.parameter != other.parameter || !(left < kCorrelated && left > kCopies)) continue;
      const double x = (sweep_.score(i) - c / b * sweep_.score(j)) / (a * left);
      const double y = (sweep_.score(j) - c / a * sweep_.score(i)) / (b * left);
      const double dispersion = std::max(one.dispersion, other.dispersion);
      // The evidence if each prior's variance is the square of its estimate.
      const double r = dispersion / (x * x), s = dispersion / (y * y);
      const double fit = (x * sweep_.score(i) + y * sweep_.score(j)) / dispersion - 2;
      const double complexity = std::log((1 + a / r) * (1 + b / s) - c / r * (c / s));
      const double surplus = (fit - complexity) / 2 - model_.price(one) - model_.price(other);
      if (surplus > most) most = surplus, best = {{{&one, r}, {&other, s}}};
    }
  }
  if (!best[0].first) return 0;
  for (const auto& [effect, ridge] : best) {
    set_ridge(effect->components[0], ridge);
    model_.enter(*effect);
  }
  return most;
}

double Selection::tune_ridges(double least_gain) {
  double gain = 0;
  for (Effect* effect : effects_) {
    if (!effect->is_in) continue;
    // A tied effect keeps the evidence that it had alone.
    const bool is_tied = !effect->components.empty() && effect->components.back().is_tied();
    if (!is_tied) effect->evidence = 0;
    for (Component& component : effect->components) {
      if (!component.is_in() || component.rule == Rule::kZero || component.is_tied()) continue;
      double now;
      const Optimum best = optimum(*effect, component, &now);
      if (!is_tied) effect->evidence += best.evidence;
      if (effect->is_line()) effect->chi2 = line_chi2(best.evidence);
      const double change = best.log_ridge - std::log(component.ridge);
      const double own = component.rule == Rule::kEvidence ? best.evidence - now : change * change;
      if (may_leave(*effect, component) && best.evidence < kNoEvidence) {
        set_ridge(component, kOut);
      } else if (own > least_gain) {
        set_ridge(component, std::exp(best.log_ridge));
        gain += own;
      }
    }
  }
  return gain;
}

double Selection::remove_weak() {
  const auto deficit = [&](Effect& effect, bool afresh) {
    if (!effect.is_in || effect.entry != Entry::kSelected) return 0.0;
    const auto may_vanish = [](const Component& component) { return component.may_vanish(); };
    if (!std::all_of(effect.components.begin(), effect.components.end(), may_vanish)) return 0.0;
    if (afresh || effect.spec->constraint) effect.evidence = evidence_in(effect);
    return model_.price(effect) + kNoEvidence - effect.evidence;
  };
  double gain = 0;
  for (const auto& weak : ranked(effects_, [&](Effect& own) { return deficit(own, false); })) {
    Effect& effect = *weak.second;
    const double now = deficit(effect, true);
    if (now <= 0) continue;
    for (Component& component : effect.components) {
      if (component.is_in()) set_ridge(component, kOut);
    }
    model_.leave(effect);
    gain += now;
  }
  return gain;
}

// The nearest point of the cone, in the metric of the posterior. All coefficients follow the
// constrained ones by their regression on them.
Selection::Projection Selection::constrain(const std::vector<const Effect*>& effects) const {
  Projection out{sweep_.mean(), 0};
  std::vector<Index> places;
  Matrix normals;
  for (const Effect* effect : effects) {
    if (!effect->is_in) continue;
    const Matrix own = dense::copy_of(effect->spec->constraint);
    const Index first = normals.rows();
    for (const Component& component : effect->components) {
      if (!component.is_in()) continue;
      const Index size = component.range.size;
      Matrix wider = Matrix::Zero(first + own.rows(), normals.cols() + size);
      wider.topLeftCorner(normals.rows(), normals.cols()) = normals;
      normals = std::move(wider);
      normals.bottomRightCorner(own.rows(), size) =
          dense::product(own, component.part->coefficients.leftCols(size));
      for (Index j = 0; j < size; ++j) places.push_back(component.range.first + j);
    }
  }
  if (places.empty()) return out;
  const Matrix covariance = dense::cols_at(sweep_.covariance(), places);
  const Matrix whitening = dense::inverse_root(dense::rows_at(covariance, places));
  if (whitening.size() == 0) throw NotPositive{};
  const Matrix loadings = dense::outer_product(covariance, whitening);
  const Vector point = dense::product(whitening, dense::rows_at(out.mode, places));
  const Vector shift =
      Cone(dense::product(normals, dense::rows_at(loadings, places))).project(point) - point;
  dense::add_product(loadings, shift, out.mode);
  out.cost = shift.squaredNorm() / 2;
  return out;
}

}  // namespace distboost::joint
