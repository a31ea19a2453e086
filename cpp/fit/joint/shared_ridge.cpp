#include "fit/joint/shared_ridge.hpp"

#include <algorithm>
#include <cmath>

#include "fit/joint/selection.hpp"

namespace distboost::joint {
namespace {

using dense::Vector;
using Column = Eigen::Map<const Vector>;

// The cross-products of this many lines cost about as much as the rest of a step.
constexpr Index kMostExact = 400;

double value_of(const Effect& effect) {
  return effect.has_value() ? effect.components[0].value[0] : 0;
}

}  // namespace

void SharedRidge::count_exact() {
  const auto is_exact = [](const Effect& own) {
    return own.is_in && !own.is_shared && own.is_line();
  };
  exact_ = std::count_if(model_.effects().begin(), model_.effects().end(), is_exact);
}

bool SharedRidge::takes(Effect& effect) {
  // Only exact fits see how much a term's scores vary over groups.
  if (!effect.is_line() || effect.has_value() || dispersion_.groups) return false;
  Parts* const parts = rows_.state().parts();
  if ((parts || !model_.line_prior(effect)) && exact_++ < kMostExact) return false;
  if (parts) return parts->forgo(), false;
  effect.is_shared = true;
  effects_.push_back(&effect);
  return true;
}

double SharedRidge::variance(const Effect& effect) const {
  const int k = effect.parameter;
  const double ridge = model_.line_prior(effect) ? effect.components[0].ridge : ridges_[k];
  return 1 / (rows_.total_information(k) + ridge);
}

// From the mean of the variances that the first offers would have chosen for themselves.
void SharedRidge::start_ridges() {
  PerParameter counts = rows_.state().zeros(), variances = counts;
  for (const Effect* effect : effects_) {
    ++counts[effect->parameter];
    variances[effect->parameter] += 1 / effect->components[0].offered_ridge;
  }
  for (int k = 0; k < model_.parameters(); ++k) {
    if (ridges_[k] == 0 && counts[k] > 0) ridges_[k] = counts[k] / variances[k];
  }
}

// Fellner and Schall's update.
void SharedRidge::update_ridges() {
  PerParameter edf = rows_.state().zeros(), squares = edf;
  model_.shared_variances = edf;
  for (const Effect* effect : effects_) {
    const int k = effect->parameter;
    edf[k] += 1 - ridges_[k] * variance(*effect);
    squares[k] += value_of(*effect) * value_of(*effect) / effect->dispersion;
    model_.shared_variances[k] += variance(*effect);
  }
  for (int k = 0; k < model_.parameters(); ++k) {
    if (squares[k] > 0) ridges_[k] = edf[k] / squares[k];
  }
}

Gains SharedRidge::step(bool revises) {
  start_ridges();
  const Index rows = rows_.size();
  const int parameters = model_.parameters();
  ParameterSet moved;
  for (const Effect* effect : effects_) moved.set(effect->parameter);
  dense::Matrix residuals(rows, parameters), direction = dense::Matrix::Zero(rows, parameters);
  for (int k = 0; k < parameters; ++k) residuals.col(k) = Column(rows_.scores(k), rows);
  Vector room(rows);
  const auto weights = [&](int k, int l) {
    return rows_.information().entry(k, l, 0, rows, room.data());
  };
  Gains gains;
  StepSize size{0, 0};
  std::vector<double> changes;
  Vector x(rows);
  dense::Matrix weighted;
  for (Effect* effect : effects_) {
    rows_.state().pool().progress().poll();
    Component& component = effect->components[0];
    const int k = effect->parameter;
    x.setConstant(-component.part->means[0]);
    effect->spec->design->apply(component.part->columns.data(), 0, rows, x.data());
    double sums[2];
    dense::scale_rows(x, weights(k, k), weighted);
    Reducer::sum_serially(rows, rows, sums, 2, [&](Index, Index) {
      sums[0] = dense::dot(x, residuals.col(k));
      sums[1] = dense::dot(x, weighted);
    });
    const double information = sums[1], score = sums[0] + information * value_of(*effect);
    effect->dispersion = dispersion_.of_rows(*effect, rows_);
    effect->chi2 = information > 0 ? score * score / information / effect->dispersion : 0;
    const LinePrior* prior = information > 0 ? model_.line_prior(*effect) : nullptr;
    const double ridge =
        prior ? information * (1 / prior->shrinkage(effect->chi2) - 1) : ridges_[k];
    const double precision = information + ridge;
    const Marginal marginal{score * score / precision, std::log(precision / ridge)};
    effect->evidence = prior ? line_evidence(effect->chi2) : marginal.evidence(effect->dispersion);
    const double surplus = effect->evidence - model_.price(*effect);
    if (revises && !effect->is_in && surplus > kEntryMargin) {
      model_.enter(*effect);
      gains.entries += surplus;
    } else if (revises && effect->is_in && surplus < 0) {
      model_.leave(*effect);
      gains.ridges -= surplus;
    }
    component.ridge = effect->is_in ? ridge : kOut;
    const double change = (effect->is_in ? score / precision : 0) - value_of(*effect);
    changes.push_back(change);
    if (change == 0) continue;
    dense::add_multiple(x, change, direction.col(k));
    dense::add_multiple(weighted, -change, residuals.col(k));
    for (int l = 0; l < parameters; ++l) {
      if (!moved[l] || l == k) continue;
      dense::scale_rows(x, weights(k, l), weighted);
      dense::add_multiple(weighted, -change, residuals.col(l));
    }
    gains.step += change * change * precision / 2;
  }
  Reducer::sum_serially(rows, rows, &size.information, 1, [&](Index, Index) {
    for (int k = 0; k < parameters; ++k) {
      if (!moved[k]) continue;
      size.information +=
          dense::dot(direction.col(k), Column(rows_.scores(k), rows) - residuals.col(k));
    }
  });
  size.penalty = std::max(2 * gains.step - size.information, 0.0);
  copy(dense::view_of(direction), rows_.direction());
  gains.share = rows_.step(size, false);
  for (std::size_t e = 0; e < effects_.size(); ++e) {
    Effect& effect = *effects_[e];
    const double value = value_of(effect) + gains.share * changes[e];
    effect.is_shared = effect.is_in || value != 0;
    effect.components[0].value = Vector::Constant(effect.is_shared, value);
  }
  const auto is_gone = [](const Effect* effect) { return !effect->is_shared; };
  effects_.erase(std::remove_if(effects_.begin(), effects_.end(), is_gone), effects_.end());
  if (revises) update_ridges();
  return gains;
}

}  // namespace distboost::joint
