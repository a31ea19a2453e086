#include "fit/joint/smoothing.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace distboost::joint {
namespace {

using dense::Matrix, dense::Vector;

// A ridge that the data say nothing about has this variance on the log scale.
constexpr double kVagueLogRidge = 10;
// A recalled part gets the directions that it would have if its first were shrunken by this share.
constexpr double kRecalledRidge = 0.03;
// The prior of a log ridge is the ridge to minus this power. At 0 all its mass would be on no
// effect. At 1/2, flat in the standard deviation, 95% bands of gentle curves cover 99%.
constexpr double kPriorPower = 0.125;
constexpr Index kGridPoints = 100;
// A direction is left out if it adds less than this share of its sampling variance.
constexpr double kLeastAdded = 0.002;

bool is_smooth(const Effect& effect) {
  const TermSpec& spec = *effect.spec;
  return effect.is_in && spec.penalty && !spec.is_sparse() && !spec.random;
}

// E (c - estimate)(c - estimate)' less the variance at the estimated `ridge`, for coefficients with
// a diagonal `information`.
Matrix added_error(const Vector& information, const Vector& score, double ridge,
                   double dispersion) {
  const RidgeRange range(information[0]);
  const dense::Tridiagonal form{information, {}, score};
  const Vector log_ridges = Vector::LinSpaced(kGridPoints, range.lower, range.upper);
  Vector weights = log_ridges.unaryExpr([&](double x) {
    return marginal_at(form, std::exp(x)).evidence(dispersion) - kPriorPower * x;
  });
  weights = (weights.array() - weights.maxCoeff()).exp();
  weights /= weights.sum();
  const Vector fitted = (information.array() + ridge).inverse();
  Matrix shifts(score.size(), kGridPoints);
  Vector variances = -fitted;
  for (Index g = 0; g < kGridPoints; ++g) {
    const Vector own = (information.array() + std::exp(log_ridges[g])).inverse();
    shifts.col(g) = std::sqrt(weights[g]) * (own - fitted).cwiseProduct(score);
    variances += weights[g] * own;
  }
  Matrix out = dense::outer_product(shifts, shifts);
  out.diagonal() += dispersion * variances;
  return out;
}

// A root of the positive part of `added_error`, in the component's own directions.
Matrix added_root(const Sweep& sweep, const Component& component, double dispersion) {
  const auto [information, score] = sweep.after_others(component.range);
  const dense::Spectrum spectrum = dense::spectrum(information);
  // Directions that other terms span say nothing about the ridge, and are those terms' to carry.
  const Index rank = dense::count_above(spectrum.values, 1e-9 * std::abs(spectrum.values[0]));
  if (rank == 0) return Matrix(component.range.size, 0);
  const Matrix basis = spectrum.vectors.leftCols(rank);
  const Vector values = spectrum.values.head(rank), scales = values.cwiseSqrt();
  const Matrix error =
      added_error(values, dense::inner_product(basis, score), component.ridge, dispersion);
  const dense::Spectrum added =
      dense::spectrum(dense::col_scaled(dense::row_scaled(scales, error), scales));
  const Index count = dense::count_above(added.values, kLeastAdded);
  const Matrix root =
      dense::col_scaled(added.vectors.leftCols(count), added.values.head(count).cwiseSqrt());
  return dense::product(basis, dense::row_scaled(dense::inverse_sqrt(values), root));
}

}  // namespace

Matrix smoothing_factor(const WorkingSet& set, const Matrix& covariance) {
  std::vector<const Component*> tuned;
  for (Index e = 0; e < set.layout().dense_slots; ++e) {
    if (is_smooth(*set.effects()[e])) continue;
    for (const Component& own : set.effects()[e]->components) {
      if (own.is_in() && own.rule == Rule::kEvidence && !own.is_tied()) tuned.push_back(&own);
    }
  }
  const Index count = tuned.size();
  const Vector values = set.values();
  Matrix derivatives(set.size(), count), information(count, count);
  for (Index j = 0; j < count; ++j) {
    const auto [first, size] = tuned[j]->range;
    const auto columns = covariance.middleCols(first, size);
    derivatives.col(j) = -tuned[j]->ridge * dense::product(columns, values.segment(first, size));
    for (Index i = 0; i < count; ++i) {
      Matrix block = columns.middleRows(tuned[i]->range.first, tuned[i]->range.size) *
                     std::sqrt(tuned[i]->ridge) * std::sqrt(tuned[j]->ridge);
      if (i == j) block.diagonal().array() -= 1;
      information(i, j) = dense::dot(block, block) / 2 + (i == j) / kVagueLogRidge;
    }
  }
  const Matrix root = dense::inverse_root(information);
  return root.size() > 0 ? dense::outer_product(root, derivatives) : Matrix(0, set.size());
}

void recall_parts(Model& model, const Rows& rows) {
  for (Effect& effect : model.effects()) {
    effect.is_trial = is_smooth(effect);
    for (Component& component : effect.components) {
      component.offered_ridge = kRecalledRidge * rows.total_information(effect.parameter);
    }
  }
}

Matrix smooths_factor(Quadratic& quadratic) {
  const WorkingSet& set = quadratic.set();
  const std::unique_ptr<Posterior> posterior = quadratic.posterior();
  const Vector values = set.values();
  posterior->set_score(quadratic.score(), values);
  const Sweep& sweep = posterior->sweep();
  const Vector origin = posterior->complete(Vector::Zero(set.size()));
  std::vector<Vector> factors;
  for (const Effect* effect : set.effects()) {
    for (const Component& component : effect->components) {
      if (!is_smooth(*effect) || component.rule != Rule::kEvidence || component.rank == 0) continue;
      if (component.is_tied()) continue;
      const Matrix root = added_root(sweep, component, effect->dispersion);
      const Matrix moves = dense::product(sweep.regression(component.range), root);
      for (Index j = 0; j < moves.cols(); ++j) {
        factors.push_back(posterior->complete(moves.col(j)) - origin);
      }
    }
  }
  Matrix out(factors.size(), values.size());
  for (Index j = 0; j < out.rows(); ++j) out.row(j) = factors[j];
  return out;
}

}  // namespace distboost::joint
