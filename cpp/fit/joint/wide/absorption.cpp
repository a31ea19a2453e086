#include "fit/joint/wide/absorption.hpp"

#include <algorithm>
#include <cmath>

#include "fit/joint/wide/shrinkage.hpp"
#include "fit/joint/wide/system.hpp"
#include "fit/joint/wide/ties.hpp"

namespace distboost::joint {
namespace {

using dense::Matrix, dense::Vector;

// The shares that conjugate gradients may leave: of what is taken from the other terms'
// information, and of what is added to a kept term's variance.
constexpr double kInformationLeft = 1e-3, kVarianceLeft = 1e-6;
constexpr Index kColumnsAtOnce = 32;

Matrix symmetric_part(const Matrix& a) { return (a + dense::transpose(a)) / 2; }

Matrix inverse_of(const Matrix& positive) {
  Matrix out = dense::inverse(positive);
  if (out.size() == 0) throw NotPositive{};
  return out;
}

}  // namespace

Absorption::Absorption(const std::vector<WideEffect*>& in, const Copies& copies, Model& model,
                       const Rows& rows)
    : in_(in),
      copies_(copies),
      model_(model),
      rows_(rows),
      noise_(model.parameters()),
      variances_(model.parameters()) {
  dense_edf_ = factors_ = rows.state().zeros();
}

// For any Y near the solution of AY = B, B'Y + Y'(B - AY) falls short of B'A^-1 B only by the
// square of the error, so that the information stays positive.
Matrix Absorption::absorbed_by_bases(Quadratic& quadratic) {
  const WorkingSet& set = quadratic.set();
  const Index size = set.size(), sparse = set.layout().sparse_columns();
  std::optional<Posterior> others;
  if (sparse > 0) {
    others.emplace(quadratic.information(), Vector::Constant(size, kOut), quadratic.penalty(),
                   model_.ordering);
  }
  const WideSystem system(in_, rows_, set, others ? &*others : nullptr, true);
  Stack both;
  for (const WideEffect* effect : in_) both.emplace_back(effect->design->rank(), size);
  for (WideEffect* effect : in_) effect->regression.resize(effect->design->rank(), size);
  const Vector diagonal = quadratic.information().dense.diagonal();
  const Matrix identity = Matrix::Identity(size + sparse, size);
  for_each_range(in_.empty() ? 0 : size, kColumnsAtOnce, [&](Index first, Index count) {
    Stack columns = system.to_rows(identity.middleCols(first, count));
    if (columns[0].size() == 0) columns[0].setZero(rows_.size(), count);
    const Stack sums = system.sums(system.weigh(system.residuals(std::move(columns))));
    // A column of another predictor may have next to nothing to do with the ridges.
    const double least = Vector(diagonal.segment(first, count)).minCoeff();
    const WideSystem::Solution solution = system.solve(sums, kInformationLeft, 1e-4 * least);
    for (std::size_t e = 0; e < in_.size(); ++e) {
      in_[e]->regression.middleCols(first, count) = solution.coefficients[e];
      both[e].middleCols(first, count) = sums[e] + solution.left[e];
    }
  });
  Matrix out = Matrix::Zero(size, size);
  for (std::size_t e = 0; e < in_.size(); ++e)
    dense::add_inner_product(in_[e]->regression, both[e], out);
  return symmetric_part(out);
}

// To solve for each column would take passes over the whole design. As in GRAMMAR-Gamma, they all
// get the share that is expected of a column.
Vector Absorption::shares_left_by_rest(const WorkingSet& set) const {
  Vector out = Vector::Ones(set.size());
  for (const WideEffect* wide : in_) {
    set.for_each_component([&](const Effect& effect, const Component& component) {
      if (effect.term == 0 || effect.parameter != wide->parameter) return;
      const int candidate = &effect - model_.effects().data() - model_.parameters();
      const bool within = std::binary_search(wide->within.begin(), wide->within.end(), candidate);
      const auto [first, size] = set.extent(component);
      out.segment(first, size) *= share_left_by_rest(*wide, copies_.total, within);
    });
  }
  return out;
}

void Absorption::take_from(Quadratic& quadratic) {
  Blocks& information = quadratic.information();
  const Matrix by_bases = absorbed_by_bases(quadratic);
  left_by_rest_ = shares_left_by_rest(quadratic.set());
  const Vector roots = left_by_rest_.cwiseSqrt();
  absorbed_ = {information.dense, information.mixed, {}};
  information.dense =
      dense::col_scaled(dense::row_scaled(roots, information.dense - by_bases), roots);
  information.mixed = dense::col_scaled(information.mixed, roots);
  absorbed_.dense -= information.dense;
  absorbed_.mixed -= information.mixed;
  for (int k = 0; k < model_.parameters(); ++k) {
    variances_[k] = has_any(in_, k) ? wide_variances(in_, k, rows_, copies_, noise_[k]) : Vector();
  }
  inflation_ = variance_inflation(in_, rows_);
}

Blocks Absorption::whole_information(const Quadratic& quadratic) const {
  const Blocks& left = quadratic.information();
  return {left.dense + absorbed_.dense, left.mixed + absorbed_.mixed, left.sparse};
}

void Absorption::observe(const WorkingSet& set, const Blocks& covariance,
                         const SparseMatrix& penalty) {
  const double rows = copies_.total;
  const std::vector<double> edf = degrees_of_freedom(set, covariance, penalty);
  PerParameter sparse_edf = rows_.state().zeros(), counted = sparse_edf, by_rest = sparse_edf;
  PerParameter sparse_size = dense_edf_ = sparse_edf;
  for (std::size_t e = 0; e < edf.size(); ++e) {
    (set.is_sparse(e) ? sparse_edf : dense_edf_)[set.effects()[e]->parameter] += edf[e];
    const Effect& effect = *set.effects()[e];
    if (set.is_sparse(e) && effect.is_in)
      sparse_size[effect.parameter] += effect.spec->coefficients();
  }
  set.for_each_component([&](const Effect& effect, const Component& component) {
    const auto [first, size] = component.range;
    for (Index j = first; component.is_in() && j < first + size; ++j) {
      counted[effect.parameter] += dense::dot(covariance.dense.col(j), absorbed_.dense.col(j));
      by_rest[effect.parameter] +=
          (1 - component.ridge * covariance.dense(j, j)) * (1 - left_by_rest_[j]);
    }
  });
  PerParameter added = dense_edf_, wide_edf = rows_.state().zeros();
  for (const WideEffect* effect : in_) wide_edf[effect->parameter] += effect->edf();
  Stack regressions;
  for (const WideEffect* effect : in_) regressions.push_back(effect->regression);
  const Stack pulls = penalised(in_, regressions);
  for (std::size_t e = 0; e < in_.size(); ++e) {
    WideEffect& effect = *in_[e];
    const int k = effect.parameter;
    effect.overlap = dense::dot(dense::product(regressions[e], covariance.dense), pulls[e]) +
                     by_rest[k] * effect.edf() / wide_edf[k];
    added[k] -= effect.overlap;
  }
  for (int k = 0; k < model_.parameters(); ++k) {
    // Beside the ridges a sparse coefficient has less information, and so fits a smaller share.
    const double size = std::clamp(sparse_size[k], 1.0, rows),
                 fitted = std::min(sparse_edf[k] / size, 1 - 1e-6);
    const double information = std::max(1 - wide_edf[k] / rows, 0.1);
    const double left = model_.left_by_wide[k] = information / (1 - fitted * (1 - information));
    const double all = dense_edf_[k] + sparse_edf[k] + counted[k];
    factors_[k] =
        wide_edf[k] > 0 ? std::clamp((added[k] + left * sparse_edf[k]) / all, 0.0, 1.0) : 1;
    noise_[k] = {size / rows,
                 fitted / (1 - fitted) / std::max(rows_.total_information(k) / rows, 1e-300)};
  }
}

void Absorption::complete_variances(Index first, View out) const {
  const int count = model_.parameters();
  const bool crossed = out.cols > count;
  for (int k = 0; k < count; ++k) {
    for (int l = crossed ? 0 : k; l <= k; ++l) {
      Eigen::Map<Vector> own(out.col(crossed ? packed(k, l) : k), out.rows);
      own *= std::sqrt(factors_[k] * factors_[l]);
      if (variances_[k].size() == 0 || inflation_(k, l) == 0) continue;
      for (Index i = 0; i < out.rows; ++i) {
        own[i] += inflation_(k, l) * std::sqrt(variances_[k][first + i] * variances_[l][first + i]);
      }
    }
  }
}

Blocks Absorption::covariance(Quadratic& quadratic) {
  try {
    sharpen(quadratic);
  } catch (const NotPositive&) {
    // The data say nothing about some kept direction, whose variance is huge either way.
  }
  return quadratic.posterior()->covariance();
}

// With D the covariance given the ridges, theirs is D + DZ'WX A^-1 X'WZD.
void Absorption::sharpen(Quadratic& quadratic) {
  const WorkingSet& set = quadratic.set();
  std::vector<Index> places;
  bool has_kept = false;
  set.for_each_component([&](const Effect& effect, const Component& own) {
    if (effect.entry != Entry::kKept || !own.is_in()) return;
    has_kept |= effect.term != 0;
    for (Index j = 0; j < own.range.size; ++j) places.push_back(own.range.first + j);
  });
  if (!has_kept || in_.empty()) return;
  const Blocks information = whole_information(quadratic);
  Posterior others(information, quadratic.ridges(), quadratic.penalty(), model_.ordering);
  const WideSystem system(in_, rows_, set, &others, false);
  const Index count = places.size();
  Matrix exact(count, count);
  for_each_range(count, kColumnsAtOnce, [&](Index first, Index size) {
    Matrix units = Matrix::Zero(set.size() + set.layout().sparse_columns(), size);
    for (Index j = 0; j < size; ++j) units(places[first + j], j) = 1;
    const Matrix given = system.response(units);
    const double least = dense::column_dots(given, units).minCoeff();
    const Stack right = system.sums(system.weigh(system.to_rows(given)));
    const Stack fitted = system.solve(right, kVarianceLeft, kVarianceLeft * least).fitted;
    const Matrix all = given + system.response(system.from_rows(system.by_predictor(fitted)));
    exact.middleCols(first, size) = dense::rows_at(all, places);
  });
  const Matrix rough = dense::block_at(quadratic.posterior()->sweep().covariance(), places, places);
  const Matrix change = inverse_of(symmetric_part(exact)) - inverse_of(rough);
  Matrix& left = quadratic.information().dense;
  dense::set_block_at(dense::block_at(left, places, places) + change, places, places, left);
}

}  // namespace distboost::joint
