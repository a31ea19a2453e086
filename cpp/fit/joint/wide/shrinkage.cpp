#include "fit/joint/wide/shrinkage.hpp"

#include <algorithm>
#include <cmath>

#include "fit/joint/wide/ties.hpp"

namespace distboost::joint {
namespace {

using dense::Matrix, dense::Vector;

constexpr int kRounds = 8;
// No effect is taken to leave less than this share of the rows' information.
constexpr double kLeastLeft = 1e-3;

void set_alone(WideEffect& effect) {
  effect.variances = (effect.information * effect.design->values.array() + effect.ridge).inverse();
}

// The variance that `edf` of an effect's degrees of freedom add to a row that is left out.
double cavity(const WideEffect& effect, double edf, double rows) {
  return edf / std::max(rows - effect.edf(), kLeastLeft * rows) / effect.information;
}

// Finds the information that, in all rows alike, would leave as much as the rows' own do.
void equalise(const std::vector<WideEffect*>& effects, int k, const Rows& rows,
              const Copies& copies, Noise noise) {
  const Vector own = information_of(rows, k, k);
  for (int round = 0; round < kRounds; ++round) {
    double all = 0;
    for (const WideEffect* effect : effects) all += cavity(*effect, effect->edf(), copies.total);
    double left = 0;
    for (Index i = 0; i < own.size(); ++i) {
      if (own[i] > 0)
        left += own[i] * noise.left(own[i] / std::max(copies.of_rows[i], 1e-300), all);
    }
    left /= copies.total;
    for (WideEffect* effect : effects) {
      const double taken = left * cavity(*effect, effect->edf(), copies.total);
      effect->information = left / std::max(1 - taken, kLeastLeft);
      set_alone(*effect);
    }
  }
}

// Effects of one design in several predictors are coupled, but only within each direction.
void couple(const std::vector<WideEffect*>& effects, const Matrix& prior, const Rows& rows,
            const Copies& copies, Matrix& coupling) {
  const Index count = effects.size();
  const WideDesign& design = *effects[0]->design;
  Matrix information(count, count);
  for (Index a = 0; a < count; ++a) {
    for (Index b = 0; b <= a; ++b) {
      const int k = effects[a]->parameter, l = effects[b]->parameter;
      information(a, b) = information(b, a) =
          information_of(rows, k, l).sum() *
          std::sqrt(effects[a]->information / rows.total_information(k) * effects[b]->information /
                    rows.total_information(l));
    }
    effects[a]->absorbed = 0;
  }
  Matrix in_row = Matrix::Zero(count, count);
  for (Index j = 0; j < design.values.size(); ++j) {
    Matrix precision = design.values[j] * information;
    dense::add_multiple(prior, 1, precision);
    const Matrix root = dense::inverse_root(precision);
    if (root.size() == 0) continue;
    const Matrix half = dense::product(root, information);
    dense::add_multiple(dense::inner_product(root, root),
                        design.counts[j] * design.values[j] / copies.total, in_row);
    for (Index a = 0; a < count; ++a) {
      if (!effects[a]->is_tied()) effects[a]->variances[j] = dense::dot(root.col(a), root.col(a));
      effects[a]->absorbed += design.counts[j] * design.values[j] *
                              dense::dot(half.col(a), half.col(a)) / information(a, a);
    }
  }
  const Matrix precision = dense::inverse(in_row);
  if (precision.size() == 0) return;
  const Matrix left_out = dense::inverse(precision - information);
  if (left_out.size() == 0) return;
  const auto spread = [&](Index a) {
    return std::sqrt(cavity(*effects[a], effects[a]->edf(), copies.total));
  };
  for (Index a = 0; a < count; ++a) {
    for (Index b = 0; b < count; ++b) {
      coupling(effects[a]->parameter, effects[b]->parameter) =
          left_out(a, b) / (spread(a) * spread(b));
    }
  }
}

template <class Key>
std::vector<WideEffect*> like(const std::vector<WideEffect*>& effects, const WideEffect* one,
                              Key WideCandidate::* key) {
  std::vector<WideEffect*> out;
  std::copy_if(effects.begin(), effects.end(), std::back_inserter(out),
               [&](const WideEffect* other) { return other->*key == one->*key; });
  return out;
}

}  // namespace

Vector information_of(const Rows& rows, int k, int l) {
  Vector room(rows.size());
  return Eigen::Map<const Vector>(rows.information().entry(k, l, 0, rows.size(), room.data()),
                                  rows.size());
}

Matrix set_shrinkage(const std::vector<WideEffect*>& effects, const Rows& rows,
                     const Copies& copies, const std::vector<Noise>& noise) {
  for (WideEffect* effect : effects) {
    effect->information =
        std::max(rows.total_information(effect->parameter) / copies.total, 1e-300);
    effect->ridge = effect->ratio * effect->information;
  }
  tie(effects, rows, copies);
  for (WideEffect* effect : effects) set_alone(*effect);
  for (WideEffect* effect : effects) {
    const auto own = like(effects, effect, &WideCandidate::parameter);
    if (own[0] == effect) equalise(own, effect->parameter, rows, copies, noise[effect->parameter]);
  }
  for (WideEffect* effect : effects) effect->absorbed = effect->edf();
  Matrix coupling = Matrix::Identity(noise.size(), noise.size());
  for (WideEffect* effect : effects) {
    const auto own = like(effects, effect, &WideCandidate::design);
    if (own[0] == effect && own.size() > 1)
      couple(own, prior_precision(own, effects), rows, copies, coupling);
  }
  return coupling;
}

Vector wide_variances(const std::vector<WideEffect*>& effects, int k, const Rows& rows,
                      const Copies& copies, Noise noise) {
  Vector left_out = Vector::Zero(rows.size());
  for (const WideEffect* effect : effects) {
    if (effect->parameter != k) continue;
    const WideDesign& design = *effect->design;
    Vector own = Vector::Zero(rows.size());
    const Vector shares = effect->shares();
    Matrix squares;
    for (Index j = 0; j < design.rank(); ++j) {
      dense::scale_rows(design.basis.col(j), design.basis.col(j).data(), squares);
      dense::add_multiple(squares, shares[j] / (effect->information * design.values[j]), own);
    }
    const double rest = cavity(*effect, design.rest_sum(shares), copies.total);
    for (Index i = 0; i < own.size(); ++i) {
      left_out[i] +=
          own[i] / std::max(1 - effect->information * copies.of_rows[i] * own[i], kLeastLeft) +
          rest;
    }
  }
  const Vector information = information_of(rows, k, k);
  for (Index i = 0; i < left_out.size(); ++i)
    left_out[i] *= noise.left(std::max(information[i], 0.0), left_out[i]);
  return left_out;
}

double share_left_by_rest(const WideEffect& effect, double rows, bool within) {
  const WideDesign& design = *effect.design;
  if (design.nodes() == 0) return 1;
  const Vector shares = effect.shares();
  const double taken =
      within ? design.rest_sum(shares.cwiseProduct(design.values)) / design.rest_moment(1)
             : design.rest_sum(shares) / rows;
  return std::max(1 - taken, kLeastLeft);
}

}  // namespace distboost::joint
