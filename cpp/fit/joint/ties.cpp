#include "fit/joint/ties.hpp"

#include <algorithm>
#include <cmath>

namespace distboost::joint {
namespace {

using dense::Matrix, dense::Vector;

constexpr int kScoringRounds = 4, kScoringHalvings = 6;
// No combination of the effects has a variance below about this share of its standard error.
constexpr double kLeastCombination = 1e-3;

// Sums over the coefficients of each two effects, weighted by the term's penalty.
struct TieSums {
  Matrix squares;    // Of the posterior means.
  Matrix variances;  // A row for each coefficient, which has its posterior covariance matrix.
};

TieSums sums_of(const Tie& tie, const Posterior& posterior, const Vector& mode) {
  const Blocks covariance = posterior.covariance();
  const Index count = tie.effects.size();
  TieSums out{Matrix::Zero(count, count), Matrix::Zero(tie.component(0).range.size, count * count)};
  for (Index a = 0; a < count; ++a) {
    for (Index b = 0; b < count; ++b) {
      tie.for_each_entry(a, b, [&](Index i, Index j, double value) {
        out.squares(a, b) += value * mode[i] * mode[j];
        out.variances(i - tie.component(a).range.first, a * count + b) +=
            value * covariance.at(i, j);
      });
    }
  }
  return out;
}

Matrix congruent(const Matrix& map, const Matrix& a) {
  return dense::outer_product(dense::product(map, a), map);
}

// The step is taken in coordinates where each entry of the covariance matrix has about the same
// information. There the nearest positive matrix is the best one.
Matrix scored(const Tie& tie, const Matrix& covariance, const TieSums& sums, double dispersion) {
  const Index count = covariance.rows(), size = sums.variances.rows();
  const Vector total = dense::inner_product(sums.variances, Vector::Ones(size));
  const Matrix explained = size * covariance - Eigen::Map<const Matrix>(total.data(), count, count);
  const Matrix whitening = dense::inverse_root(covariance);
  if (whitening.size() == 0) throw NotPositive{};
  const dense::Spectrum edf = dense::spectrum(congruent(whitening, explained));
  const Matrix to_axes = dense::inner_product(edf.vectors, whitening);
  Vector information = edf.values.cwiseMax(1e-12);
  // The edf bounds the sum of the squared shares that are fitted, which only a plain ridge shows.
  for (Index a = 0; a < count && tie.is_plain(); ++a) {
    const Vector axis = dense::transpose(to_axes).col(a);
    const Matrix square = dense::outer_product(axis, axis);
    Vector shares = Vector::Ones(size);
    dense::add_product(sums.variances, -Eigen::Map<const Vector>(square.data(), count * count),
                       shares);
    information[a] = std::max(dense::dot(shares, shares), 1e-24);
  }
  const Vector units = information.cwiseSqrt(), inverse_roots = dense::inverse_sqrt(units);
  Matrix target =
      congruent(dense::row_scaled(inverse_roots, to_axes), sums.squares / dispersion - explained);
  target.diagonal() += units;
  const dense::Spectrum spectrum = dense::spectrum(target);
  const Matrix back = dense::col_scaled(dense::outer_product(covariance, to_axes), inverse_roots);
  const Matrix root = dense::product(back, spectrum.vectors);
  return dense::outer_product(dense::col_scaled(root, spectrum.values.cwiseMax(kLeastCombination)),
                              root);
}

double tune(Tie& tie, Quadratic& quadratic, const Vector& score, double least_gain,
            Progress& progress) {
  const Vector values = quadratic.set().values();
  double dispersion = 0;
  for (const Effect* effect : tie.effects) dispersion = std::max(dispersion, effect->dispersion);
  std::unique_ptr<Posterior> posterior;
  const auto evidence_at = [&](const Matrix& precision) {
    const Matrix root = dense::inverse_root(precision);
    if (root.size() == 0) return -kOut;
    progress.poll();
    tie.set_precision(precision);
    posterior = quadratic.posterior();
    posterior->set_score(score, values);
    double evidence = posterior->marginal().evidence(dispersion);
    for (Index a = 0; a < root.rows(); ++a) {
      evidence -= tie.component(a).range.size * std::log(std::abs(root(a, a)));
    }
    return evidence;
  };
  const Matrix start = tie.precision();
  Matrix best = start;
  const double before = evidence_at(best);
  double most = before;
  for (int round = 0; round < kScoringRounds && before > -kOut; ++round) {
    const Matrix covariance = dense::inverse(best);
    const Vector mode = posterior->complete(posterior->sweep().mean());
    const Matrix step =
        scored(tie, covariance, sums_of(tie, *posterior, mode), dispersion) - covariance;
    double gain = 0;
    for (int halving = 0; halving <= kScoringHalvings && !(gain > 0); ++halving) {
      const Matrix next = dense::inverse(covariance + std::ldexp(1.0, -halving) * step);
      if (next.size() > 0) gain = evidence_at(next) - most;
      if (gain > 0) best = next, most += gain;
      if (std::abs(gain) < least_gain / 10) break;
    }
    if (!(gain > least_gain)) break;
  }
  const bool pays = most - before > least_gain;
  tie.set_precision(pays ? best : start);
  return pays ? most - before : 0;
}

}  // namespace

void tie_effects(Model& model) {
  for (const std::vector<Effect*>& like : model.alike()) {
    const auto is_in = [](const Effect* own) { return own->components.back().is_in(); };
    if (std::count_if(like.begin(), like.end(), is_in) < 2) continue;
    for (Effect* effect : like) {
      if (is_in(effect)) effect->components.back().ties.resize(like.size());
    }
  }
}

double tune_ties(Model& model, Quadratic& quadratic, const Vector& score, double least_gain,
                 Progress& progress) {
  double gain = 0;
  for (Tie& tie : model.ties()) gain += tune(tie, quadratic, score, least_gain, progress);
  return gain;
}

}  // namespace distboost::joint
