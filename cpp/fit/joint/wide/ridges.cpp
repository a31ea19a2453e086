#include "fit/joint/wide/ridges.hpp"

#include <algorithm>
#include <cmath>

namespace distboost::joint {
namespace {

using dense::Matrix, dense::Vector;

// One enters at this evidence, which chance gives at most one time in forty, and leaves below that.
constexpr double kPrice = 2, kLeastEvidence = 1.7;
constexpr int kMostDepartures = 2;
// The shares of the gain that conjugate gradients may leave: in a step, in the information of the
// other terms, and in a kept term's variance.
constexpr double kStepLeft = 1e-5, kInformationLeft = 1e-3, kVarianceLeft = 1e-6;
constexpr Index kColumnsAtOnce = 32;

Matrix inverse_of(const Matrix& positive) {
  const Matrix root = dense::inverse_root(positive);
  if (root.size() == 0) throw NotPositive{};
  return dense::inner_product(root, root);
}

}  // namespace

WideRidges::WideRidges(const std::vector<WideCandidate>& candidates, const Copies& copies,
                       Model& model, Rows& rows, const Dispersion& dispersion)
    : copies_(copies),
      model_(model),
      rows_(rows),
      strictness_(dispersion.strictness),
      effects_(candidates.size()),
      steps_(candidates.size()),
      variances_(model.parameters()) {
  for (std::size_t e = 0; e < effects_.size(); ++e) {
    static_cast<WideCandidate&>(effects_[e]) = candidates[e];
  }
  dense_edf_ = noise_ = factors_ = rows.state().zeros();
}

bool WideRidges::is_active() const {
  const auto has_value = [](const WideEffect& own) { return own.value.size() > 0; };
  return std::any_of(effects_.begin(), effects_.end(), has_value);
}

bool WideRidges::has(int k) const {
  const auto is_own = [k](const WideEffect* own) { return own->parameter == k; };
  return std::any_of(in_.begin(), in_.end(), is_own);
}

void WideRidges::list_effects() {
  in_.clear();
  for (WideEffect& effect : effects_) {
    if (effect.is_in()) in_.push_back(&effect);
  }
  coupling_ = set_shrinkage(in_, rows_, copies_, noise_);
}

Residuals WideRidges::residuals_of(int k, const Vector& scores) const {
  const double squares = (scores.array().square() / copies_.of_rows.max(1e-300)).sum();
  return {copies_.total, std::max(squares, 1e-300), dense_edf_[k], rows_.locations()[k]};
}

bool WideRidges::enter(ParameterSet open, int version, bool only_forced) {
  std::vector<WideEffect*> offered;
  Stack scores(model_.parameters());
  for (WideEffect& effect : effects_) {
    const bool is_due = !only_forced && effect.examined != version &&
                        effect.departures < kMostDepartures && effect.value.size() == 0;
    if (effect.is_in() || !open[effect.parameter]) continue;
    if (effect.entry == Entry::kSelected && !is_due) continue;
    effect.examined = version;
    offered.push_back(&effect);
    scores[effect.parameter] =
        Eigen::Map<const Vector>(rows_.scores(effect.parameter), rows_.size());
  }
  const Stack sums = wide_sums(offered, scores, true);
  bool has_entered = false;
  for (std::size_t e = 0; e < offered.size(); ++e) {
    WideEffect& effect = *offered[e];
    const int k = effect.parameter;
    const double ratio = offer(effect, sums[e], residuals_of(k, scores[k]));
    if (effect.entry == Entry::kSelected && effect.evidence < kPrice * strictness_) continue;
    effect.ratio = ratio, effect.entered = model_.count_entry();
    effect.value.setZero(effect.design->columns());
    effect.fitted.setZero(rows_.size());
    is_unsettled_ = has_entered = true;
  }
  if (has_entered) list_effects();
  return has_entered;
}

double WideRidges::share_left(int k) const {
  double share = 1;
  for (const WideEffect* effect : in_) {
    if (effect->parameter != k) continue;
    const Vector sizes = effect->design->counts.cwiseProduct(effect->design->values);
    share *= std::max(1 - sizes.dot(effect->shares()) / sizes.sum(), 0.1);
  }
  return share;
}

// For any Y near the solution of AY = B, B'Y + Y'(B - AY) falls short of B'A^-1 B only by the
// square of the error, so that the information stays positive.
Matrix WideRidges::absorbed_by_bases(Quadratic& quadratic) {
  const WorkingSet& set = quadratic.set();
  const Index size = set.size(), sparse = set.layout().sparse_columns();
  std::optional<Posterior> others;
  if (sparse > 0) {
    others.emplace(quadratic.information(), Vector::Constant(size, kOut),
                   quadratic.sparse_penalty(), model_.ordering);
  }
  const WideSystem system(in_, rows_, set, others ? &*others : nullptr, true);
  Stack both;
  for (const WideEffect* effect : in_) both.emplace_back(effect->design->rank(), size);
  regressions_ = both;
  const Matrix identity = Matrix::Identity(size + sparse, size);
  for_each_range(in_.empty() ? 0 : size, kColumnsAtOnce, [&](Index first, Index count) {
    Stack columns = system.to_rows(identity.middleCols(first, count));
    if (columns[0].size() == 0) columns[0].setZero(rows_.size(), count);
    const Stack sums = system.sums(system.weigh(system.residuals(std::move(columns))));
    // A column of another predictor may have next to nothing to do with the ridges.
    const double least = quadratic.information().dense.diagonal().segment(first, count).minCoeff();
    const WideSystem::Solution solution = system.solve(sums, kInformationLeft, 1e-4 * least);
    for (std::size_t e = 0; e < in_.size(); ++e) {
      regressions_[e].middleCols(first, count) = solution.coefficients[e];
      both[e].middleCols(first, count) = sums[e] + solution.left[e];
    }
  });
  Matrix out = Matrix::Zero(size, size);
  for (std::size_t e = 0; e < in_.size(); ++e)
    dense::add_inner_product(regressions_[e], both[e], out);
  return (out + out.transpose()) / 2;
}

// To solve for each column would take passes over the whole design. As in GRAMMAR-Gamma, they all
// get the share that is expected of a column.
Vector WideRidges::shares_left_by_rest(const WorkingSet& set) const {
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

void WideRidges::absorb(Quadratic& quadratic) {
  list_effects();
  Blocks& information = quadratic.information();
  const Matrix by_bases = absorbed_by_bases(quadratic);
  left_by_rest_ = shares_left_by_rest(quadratic.set());
  const Vector roots = left_by_rest_.cwiseSqrt();
  absorbed_ = {information.dense, information.mixed, {}};
  information.dense = roots.asDiagonal() * (information.dense - by_bases) * roots.asDiagonal();
  information.mixed *= roots.asDiagonal();
  absorbed_.dense -= information.dense;
  absorbed_.mixed -= information.mixed;
  for (int k = 0; k < model_.parameters(); ++k) {
    variances_[k] = has(k) ? wide_variances(in_, k, rows_, copies_, noise_[k]) : Vector();
  }
}

Blocks WideRidges::whole_information(const Quadratic& quadratic) const {
  const Blocks& left = quadratic.information();
  return {left.dense + absorbed_.dense, left.mixed + absorbed_.mixed, left.sparse};
}

void WideRidges::observe(const WorkingSet& set, const Blocks& covariance,
                         const SparseMatrix& penalty) {
  const double rows = copies_.total;
  const std::vector<double> edf = degrees_of_freedom(set, covariance, penalty);
  PerParameter sparse_edf = rows_.state().zeros(), counted = sparse_edf, by_rest = sparse_edf;
  dense_edf_ = sparse_edf;
  for (std::size_t e = 0; e < edf.size(); ++e) {
    (set.is_sparse(e) ? sparse_edf : dense_edf_)[set.effects()[e]->parameter] += edf[e];
  }
  set.for_each_component([&](const Effect& effect, const Component& component) {
    const auto [first, size] = component.range;
    for (Index j = first; component.is_in() && j < first + size; ++j) {
      counted[effect.parameter] += covariance.dense.col(j).dot(absorbed_.dense.col(j));
      by_rest[effect.parameter] +=
          (1 - component.ridge * covariance.dense(j, j)) * (1 - left_by_rest_[j]);
    }
  });
  PerParameter added = dense_edf_, wide_edf = rows_.state().zeros();
  for (const WideEffect* effect : in_) wide_edf[effect->parameter] += effect->edf();
  for (std::size_t e = 0; e < in_.size(); ++e) {
    WideEffect& effect = *in_[e];
    const int k = effect.parameter;
    const Matrix& regression = regressions_[e];
    effect.overlap =
        effect.ridge * dense::product(regression, covariance.dense).cwiseProduct(regression).sum() +
        by_rest[k] * effect.edf() / wide_edf[k];
    added[k] -= effect.overlap;
  }
  for (int k = 0; k < model_.parameters(); ++k) {
    const double left = model_.left_by_wide[k] = std::max(1 - wide_edf[k] / rows, 0.1);
    const double all = dense_edf_[k] + sparse_edf[k] + counted[k];
    factors_[k] =
        wide_edf[k] > 0 ? std::clamp((added[k] + left * sparse_edf[k]) / all, 0.0, 1.0) : 1;
    noise_[k] = sparse_edf[k] / std::max(rows - sparse_edf[k], 1.0) /
                std::max(rows_.total_information(k) / rows, 1e-300);
  }
}

void WideRidges::complete_variances(Index first, View out) const {
  if (!is_active()) return;
  const int count = model_.parameters();
  const bool crossed = out.cols > count;
  for (int k = 0; k < count; ++k) {
    for (int l = crossed ? 0 : k; l <= k; ++l) {
      Eigen::Map<Vector> own(out.col(crossed ? packed(k, l) : k), out.rows);
      own *= std::sqrt(factors_[k] * factors_[l]);
      if (l == k && variances_[k].size() > 0) own += variances_[k].segment(first, out.rows);
    }
  }
}

// From the present steps and target on to the mode. Returns the scores there, by predictor.
Stack WideRidges::solve(Quadratic& quadratic, Posterior& others, Vector& target, double tolerance) {
  const WorkingSet& set = quadratic.set();
  const WideSystem system(in_, rows_, set, &others, false);
  Stack moved = system.to_rows(target - set.values());
  for (WideEffect& effect : effects_) {
    if (effect.value.size() == 0) continue;
    Step& step = step_of(&effect);
    if (!effect.is_in()) step = {-effect.value, -effect.fitted};
    Stack own(moved.size());
    own[effect.parameter] = step.fitted;
    add(own, 1, moved);
  }
  const auto follow = [&](const Matrix& scores) {
    const Matrix change = system.response(scores);
    target += change;
    add(system.to_rows(change), 1, moved);
  };
  const auto scores = [&] {
    Stack out = system.weigh(moved);
    for (std::size_t k = 0; k < out.size(); ++k) {
      if (out[k].size() > 0)
        out[k] = Eigen::Map<const Vector>(rows_.scores(k), rows_.size()) - out[k];
    }
    return out;
  };
  Vector pull = quadratic.score() - system.from_rows(moved);
  const Vector& ridges = others.sweep().ridges();
  pull.head(set.size()) -=
      ridges.array().isFinite().select(ridges.cwiseProduct(target.head(set.size())), 0);
  if (const Index sparse = set.layout().sparse_columns(); sparse > 0) {
    pull.tail(sparse) -= others.penalty() * target.tail(sparse);
  }
  follow(pull);
  if (in_.empty()) return {};
  Stack right = system.sums(scores());
  for (std::size_t e = 0; e < in_.size(); ++e) {
    right[e] -= in_[e]->ridge * (in_[e]->value + step_of(in_[e]).value);
  }
  const WideSystem::Solution solution = system.solve(std::move(right), kStepLeft, tolerance);
  for (std::size_t e = 0; e < in_.size(); ++e) {
    step_of(in_[e]).value += solution.coefficients[e];
    step_of(in_[e]).fitted += solution.fitted[e];
  }
  const Stack fitted = system.by_predictor(solution.fitted);
  add(fitted, 1, moved);
  follow(-system.from_rows(fitted));
  return scores();
}

double WideRidges::revise(const Stack& scores, double least_gain) {
  double gain = 0;
  for (WideEffect* effect : in_) {
    if (effect->lambda || effect->df) continue;
    const int k = effect->parameter;
    const double squares = (effect->value + step_of(effect).value).squaredNorm();
    gain += tune(*effect, squares, residuals_of(k, scores[k]), least_gain);
  }
  if (gain > 0) list_effects();
  for (WideEffect* effect : in_) {
    if (effect->lambda || effect->df) continue;
    effect->evidence = evidence_at_optimum(*effect, copies_.total);
    if (effect->entry != Entry::kSelected || effect->evidence > kLeastEvidence * strictness_)
      continue;
    effect->ratio = kOut;
    ++effect->departures;
    gain += kPrice;
  }
  return gain;
}

double WideRidges::aim(Quadratic& quadratic, Vector& target, std::optional<double> least_gain) {
  for (WideEffect& effect : effects_) {
    step_of(&effect) = {Vector::Zero(effect.value.size()), Vector::Zero(effect.fitted.size())};
  }
  // A constrained term stays where the selection has put it.
  Vector ridges = quadratic.ridges();
  quadratic.set().for_each_component([&](const Effect& effect, const Component& own) {
    if (effect.spec->constraint) ridges.segment(own.range.first, own.range.size).setConstant(kOut);
  });
  const Blocks information = whole_information(quadratic);
  Posterior others(information, ridges, quadratic.sparse_penalty(), model_.ordering);
  const double tolerance = 0.01 * least_gain.value_or(1e-3);
  const Stack scores = solve(quadratic, others, target, tolerance);
  const double gain = least_gain ? revise(scores, *least_gain) : 0;
  if (gain == 0) return 0;
  list_effects();
  solve(quadratic, others, target, tolerance);
  return gain;
}

StepSize WideRidges::add_direction(double penalty) {
  StepSize size{0, penalty};
  const View direction = rows_.direction();
  for (const WideEffect& effect : effects_) {
    if (effect.value.size() == 0) continue;
    Eigen::Map<Vector>(direction.col(effect.parameter), rows_.size()) += step_of(&effect).fitted;
    if (effect.is_in()) size.penalty += effect.ridge * step_of(&effect).value.squaredNorm();
  }
  rows_.state().sum_blocks(
      direction.cols, &size.information, 1, [&](const RowBlock& block, double* sum) {
        for_each_range(block.count, kBlockRows, [&](Index done, Index count) {
          double squares[kBlockRows];
          rows_.information().along(block.first + done,
                                    direction.middle_rows(block.first + done, count), squares);
          *sum += Eigen::Map<const Vector>(squares, count).sum();
        });
      });
  size.information = std::max(size.information, 0.0);
  return size;
}

void WideRidges::move(double share) {
  is_unsettled_ = false;
  for (WideEffect& effect : effects_) {
    if (effect.value.size() == 0) continue;
    effect.value += share * step_of(&effect).value;
    effect.fitted += share * step_of(&effect).fitted;
    if (effect.is_in()) continue;
    if (share == 1) effect.value = effect.fitted = Vector();
    is_unsettled_ |= share < 1;
  }
  if (!is_active()) std::fill(model_.left_by_wide.begin(), model_.left_by_wide.end(), 1.0);
}

Blocks WideRidges::covariance(Quadratic& quadratic) {
  try {
    sharpen(quadratic);
  } catch (const NotPositive&) {
    // The data say nothing about some kept direction, whose variance is huge either way.
  }
  return quadratic.posterior()->covariance();
}

// With D the covariance given the ridges, theirs is D + DZ'WX A^-1 X'WZD.
void WideRidges::sharpen(Quadratic& quadratic) {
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
  Posterior others(information, quadratic.ridges(), quadratic.sparse_penalty(), model_.ordering);
  const WideSystem system(in_, rows_, set, &others, false);
  const Index count = places.size();
  Matrix exact(count, count);
  for_each_range(count, kColumnsAtOnce, [&](Index first, Index size) {
    Matrix units = Matrix::Zero(set.size() + set.layout().sparse_columns(), size);
    for (Index j = 0; j < size; ++j) units(places[first + j], j) = 1;
    const Matrix given = system.response(units);
    const double least = given.cwiseProduct(units).colwise().sum().minCoeff();
    const Stack fitted = system
                             .solve(system.sums(system.weigh(system.to_rows(given))), kVarianceLeft,
                                    kVarianceLeft * least)
                             .fitted;
    const Matrix all = given + system.response(system.from_rows(system.by_predictor(fitted)));
    exact.middleCols(first, size) = all(places, Eigen::all);
  });
  const Matrix rough = quadratic.posterior()->sweep().covariance()(places, places);
  const Matrix change = inverse_of((exact + exact.transpose()) / 2) - inverse_of(rough);
  quadratic.information().dense(places, places) += change;
}

}  // namespace distboost::joint
