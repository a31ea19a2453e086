#include "fit/joint/report.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "fit/joint/left_out.hpp"
#include "fit/joint/smoothing.hpp"
#include "fit/joint/wide/new_rows.hpp"

namespace distboost::joint {
namespace {

using dense::Matrix, dense::Vector;

std::vector<double> signals_of(const WorkingSet& set, const Products& products) {
  const Matrix& columns = products.dense_information();
  std::vector<double> out;
  for (std::size_t e = 0; e < set.effects().size(); ++e) {
    const Effect& effect = *set.effects()[e];
    const Slot& slot = set.layout().slots[e];
    const Index size = slot.design->columns(), k = slot.parameter;
    Vector own = Vector::Zero(size);
    for (const Component& component : effect.components) {
      const Vector& value = component.value;
      if (component.part)
        dense::add_product(component.part->columns.leftCols(value.size()), value, own);
      if (!component.part && value.size() > 0) own = value;
    }
    const Index first = slot.first - set.layout().dense_columns;
    double square = 0;
    if (set.is_sparse(e)) {
      Vector all = Vector::Zero(set.layout().sparse_columns());
      all.segment(first, size) = own;
      square = dense::dot(all, sparse::product(products.sparse_information(), all));
    } else {
      square =
          dense::dot(own, dense::product(columns.block(slot.first, slot.first, size, size), own));
    }
    const double total = dense::dot(own, columns.block(slot.first, k, size, 1));
    out.push_back(std::max(square - total * total / columns(k, k), 0.0) / 2);
  }
  return out;
}

// A fit is closer to its own rows than to new ones, even after REML. So each scale's constant goes
// to where the rows fit best when they are left out.
void widen_scales(Rows& rows, const PerParameter& shifts, ParameterSet scales, Result& out) {
  FitState& state = rows.state();
  PerParameter taken = state.zeros();
  for (int k = 0; k < state.parameters(); ++k) {
    const double most = std::min(state.likelihood().bounds(k).max_step / 4,
                                 1 / std::sqrt(rows.mean_information(k)));
    // A narrower scale could move an end of the support past a row.
    const double least = rows.has_moving_end() ? 0 : -most;
    if (scales[k] && std::isfinite(shifts[k])) taken[k] = std::clamp(shifts[k], least, most);
    out.constants[k] += taken[k];
  }
  if (state.parts()) state.parts()->shift(taken.data());
  state.move(kAllMoved, [&](const RowBlock& block, View eta) {
    for (int k = 0; k < state.parameters(); ++k) {
      for (Index i = 0; i < block.count; ++i) eta(i, k) += taken[k];
    }
  });
}

SparseMatrix selected(const SparseMatrix& matrix, const std::vector<Index>& places) {
  sparse::Places place(matrix.cols(), -1);
  for (std::size_t j = 0; j < places.size(); ++j) place[places[j]] = j;
  return sparse::rearranged(matrix, place, places.size());
}

// Among the working set's `to_terms` and among its sparse coefficients, those that are reported.
struct Places {
  std::vector<Index> dense, sparse;
};

Places places_of(const WorkingSet& set, int parameters) {
  Places out;
  Index first = 0;
  for (Index e = 0; e < static_cast<Index>(set.effects().size()); ++e) {
    const Effect& effect = *set.effects()[e];
    const Index size = effect.spec->coefficients();
    if (e == set.layout().dense_slots) first = 0;
    for (Index j = 0; j < size && (e < parameters || effect.has_value()); ++j) {
      (set.is_sparse(e) ? out.sparse : out.dense).push_back(first + j);
    }
    first += size;
  }
  return out;
}

// It moves the components' ranges, which an earlier working set needs back.
Matrix spread_of_smooths(Model& model, Rows& rows, Products& products, Index count) {
  recall_parts(model, rows);
  const auto is_trial = [](const Effect& effect) { return effect.is_trial; };
  if (std::none_of(model.effects().begin(), model.effects().end(), is_trial)) return {count, 0};
  Quadratic quadratic(model, products);
  const WorkingSet& set = quadratic.set();
  try {
    const Matrix factor = smooths_factor(quadratic);
    const Places places = places_of(set, model.parameters());
    const Matrix own = dense::cols_at(set.to_terms(factor.leftCols(set.size())), places.dense);
    const Matrix rest =
        dense::cols_at(factor.rightCols(set.layout().sparse_columns()), places.sparse);
    return dense::stacked(dense::transpose(own), dense::transpose(rest));
  } catch (const NotPositive&) {
    return {count, 0};
  }
}

Matrix scores_of(const Rows& rows) {
  Matrix out(rows.size(), rows.state().parameters());
  for (Index k = 0; k < out.cols(); ++k)
    std::copy_n(rows.scores(k), rows.size(), out.col(k).data());
  return out;
}

void report_wide(const WideRidges& wide, const Rows& rows, Result& out) {
  const Eigen::Map<const Vector> weights(rows.state().weights().values, rows.size());
  for (const WideEffect& effect : wide.effects()) {
    out.wide_evidence.push_back(effect.evidence);
    if (effect.value.size() == 0) continue;
    const double squares = dense::dot(effect.fitted, dense::row_scaled(weights, effect.fitted));
    out.wide.push_back({static_cast<int>(&effect - wide.effects().data()), effect.value,
                        std::max(effect.edf() - effect.overlap, 0.0),
                        rows.mean_information(effect.parameter) * squares / 2, effect.ridge,
                        effect.entered});
  }
}

// Or else the `working` one.
Blocks observed_covariance(Quadratic& quadratic, Rows& rows, Products& products, Blocks working,
                           Result& out) {
  rows.linearise(Information::kObserved);
  products.forget();
  products.arrange(quadratic.set().layout());
  quadratic.project();
  try {
    working = quadratic.posterior()->covariance();
    out.is_observed = true;
  } catch (const NotPositive&) {
    // At a bound, or in a direction that the data say nothing about.
  }
  return working;
}

Result describe(Model& model, Rows& rows, Products& products, Newton& newton,
                const SharedRidge& shared, ParameterSet scales, bool refits, bool infers) {
  const WorkingSet& set = newton.quadratic().set();
  Blocks covariance = newton.posterior().covariance();
  const auto edf = degrees_of_freedom(set, covariance, newton.posterior().penalty());
  const auto signals = signals_of(set, products);
  const Vector own =
      dense::transpose(set.to_terms(dense::transpose(set.values().head(set.size()))));
  const int parameters = model.parameters();
  const auto candidate = [&](const Effect& effect) {
    return static_cast<int>(&effect - model.effects().data()) - parameters;
  };
  Result out;
  out.constants = own.head(parameters);
  for (Index e = 0, first = 0; e < static_cast<Index>(edf.size()); ++e) {
    const Effect& effect = *set.effects()[e];
    const Index size = effect.spec->coefficients();
    const Index place = first;
    first += size;
    if (e < parameters || !effect.has_value()) continue;
    const Component& last = effect.components.back();
    const double left = set.is_sparse(e) ? model.left_by_wide[effect.parameter] : 1;
    out.effects.push_back(
        {candidate(effect), set.is_sparse(e) ? last.value : own.segment(place, size), left * edf[e],
         signals[e], last.part ? last.ridge / last.part->penalty : last.ridge, effect.entered});
  }
  for (const Tie& tie : model.ties()) {
    const Part* part = tie.component(0).part;
    FittedTie& fitted = out.ties.emplace_back();
    for (const Effect* effect : tie.effects) fitted.candidates.push_back(candidate(*effect));
    fitted.precision = tie.precision() / (part ? part->penalty : 1);
  }
  out.shared = shared.effects().size();
  Vector shared_variances(out.shared);
  for (Index e = 0; e < shared_variances.size(); ++e) {
    const Effect& effect = *shared.effects()[e];
    const Component& line = effect.components[0];
    const double information = rows.total_information(effect.parameter), value = line.value[0];
    const double scale = line.part->coefficients(0, 0), variance = shared.variance(effect);
    out.constants[effect.parameter] -= line.part->means[0] * value;
    out.effects.push_back({candidate(effect), scale * line.value, information * variance,
                           information * value * value / 2, kOut, effect.entered});
    shared_variances[e] = scale * scale * variance;
  }
  report_wide(newton.wide(), rows, out);
  for (std::size_t e = parameters; e < model.effects().size(); ++e) {
    out.evidence.push_back(model.effects()[e].evidence);
  }
  const auto is_random = [](const Effect* effect) { return effect->is_in && effect->spec->random; };
  // Beside a random effect, a scale is the spread within a group.
  if (std::any_of(set.effects().begin(), set.effects().end(), is_random)) scales.reset();
  if (refits) scales.reset();
  if (infers || refits || scales.any()) {
    const RowCovariance of_columns{newton.quadratic().column_covariance(covariance),
                                   covariance.sparse, model.shared_variances, rows.free()};
    const LeftOut left_out = leave_one_out(rows, products, of_columns);
    out.leave_one_out_risk = left_out.risk;
    if (scales.any()) widen_scales(rows, left_out.shifts, scales, out);
  }
  out.risk = rows.state().risk();
  if (!infers) return out;
  const bool has_wide = newton.wide().is_active();
  if (rows.averaged().any() || has_wide) out.averaged_scores = scores_of(rows);
  const auto [dense_places, sparse_places] = places_of(set, parameters);
  out.loadings = dense::transpose(
      dense::cols_at(set.to_terms(Matrix::Identity(set.size(), set.size())), dense_places));
  out.ridges = newton.quadratic().ridges();
  if (has_wide) covariance = newton.wide().absorption().covariance(newton.quadratic());
  out.smoothing = dense::transpose(smoothing_factor(set, covariance.dense));
  // This needs the working information. The observed one can all but vanish in a curve that has
  // shrunk away, whose score would then pass for strong evidence of a huge effect.
  std::vector<std::pair<Range, Index>> extents;
  for (const Effect* effect : set.effects()) {
    for (const Component& own : effect->components) extents.emplace_back(own.range, own.rank);
  }
  out.smooths =
      spread_of_smooths(model, rows, products, dense_places.size() + sparse_places.size());
  auto extent = extents.begin();
  for (Effect* effect : set.effects()) {
    for (Component& own : effect->components) std::tie(own.range, own.rank) = *extent++;
  }
  if (!has_wide)
    covariance =
        observed_covariance(newton.quadratic(), rows, products, std::move(covariance), out);
  out.covariance = covariance.dense;
  out.crossed = dense::rows_at(covariance.mixed, sparse_places);
  out.variances = dense::stacked(dense::rows_at(sparse::diagonal(covariance.sparse), sparse_places),
                                 shared_variances);
  out.precision =
      selected(sparse_precision(newton.quadratic().information(), newton.posterior().penalty()),
               sparse_places);
  for (const Effect* effect : shared.effects()) {
    const Part& line = *effect->components[0].part;
    out.pivots.push_back(line.means[0] / line.coefficients(0, 0));
  }
  return out;
}

void take_in(const Refit& refit, Model& model, const WideRidges& wide, const WorkingSet& set,
             const Rows& rows, Result& out) {
  if (refit.places.empty()) return;
  const int parameters = out.constants.size();
  const Vector change = dense::transpose(set.to_terms(dense::transpose(refit.change)));
  out.constants += change.head(parameters);
  auto fitted = out.effects.begin();
  for (Index e = parameters, first = parameters; e < set.layout().dense_slots; ++e) {
    const Effect& effect = *set.effects()[e];
    const Index size = effect.spec->coefficients();
    if (effect.has_value()) fitted++->coefficients += change.segment(first, size);
    first += size;
  }
  // What the rows were not left out of costs its degrees of freedom, as in the AIC.
  out.leave_one_out_risk = refit.risk;
  for (int k = 0; k < parameters; ++k) out.leave_one_out_risk += !wide.has(k);
  for (const FittedEffect& own : out.effects) {
    if (!wide.has(model.effects()[own.candidate + parameters].parameter))
      out.leave_one_out_risk += own.edf;
  }
  out.risk = rows.state().risk();
  if (out.covariance.size() == 0) return;
  for (const Index j : refit.places) {
    out.covariance.row(j).setZero();
    out.covariance.col(j).setZero();
    out.crossed.col(j).setZero();
  }
  dense::set_block_at(refit.covariance, refit.places, refit.places, out.covariance);
  out.averaged_scores = scores_of(rows);
}

}  // namespace

Result report(Model& model, Rows& rows, Products& products, Newton& newton,
              const SharedRidge& shared, ParameterSet scales, bool infers) {
  // A refit could move an end of the support past a row.
  const bool refits = newton.wide().is_active() && !rows.has_moving_end() &&
                      (rows.free() & ~rows.locations()).any();
  Result out = describe(model, rows, products, newton, shared, scales, refits, infers);
  if (!refits) return out;
  const Refit refit = refit_for_new_rows(newton.wide(), newton.quadratic(), rows, products);
  take_in(refit, model, newton.wide(), newton.quadratic().set(), rows, out);
  return out;
}

}  // namespace distboost::joint
