#include "fit/joint/wide/ridges.hpp"

#include <algorithm>
#include <cmath>

#include "fit/joint/wide/ties.hpp"

namespace distboost::joint {
namespace {

using dense::Matrix, dense::Vector;

// One enters at this evidence, which chance gives at most one time in forty, and leaves below that.
constexpr double kPrice = 2, kLeastEvidence = 1.7;
constexpr int kMostWideDepartures = 2;
// The share of a step's gain that conjugate gradients may leave.
constexpr double kStepLeft = 1e-5;

}  // namespace

WideRidges::WideRidges(const std::vector<WideCandidate>& candidates, const Copies& copies,
                       Model& model, Rows& rows, const Dispersion& dispersion)
    : copies_(copies),
      model_(model),
      rows_(rows),
      strictness_(dispersion.strictness),
      effects_(candidates.size()),
      steps_(candidates.size()),
      absorption_(in_, copies, model, rows) {
  for (std::size_t e = 0; e < effects_.size(); ++e) {
    static_cast<WideCandidate&>(effects_[e]) = candidates[e];
  }
}

bool WideRidges::is_active() const {
  const auto has_value = [](const WideEffect& own) { return own.value.size() > 0; };
  return std::any_of(effects_.begin(), effects_.end(), has_value);
}

void WideRidges::list_effects() {
  in_.clear();
  for (WideEffect& effect : effects_) {
    if (effect.is_in()) in_.push_back(&effect);
  }
  coupling_ = set_shrinkage(in_, rows_, copies_, absorption_.noise());
}

Stack WideRidges::steps() {
  Stack out;
  for (const WideEffect* effect : in_) out.push_back(step_of(effect).value);
  return out;
}

Residuals WideRidges::residuals_of(int k, const Vector& scores) const {
  const double squares = (scores.array().square() / copies_.of_rows.max(1e-300)).sum();
  return {copies_.total, std::max(squares, 1e-300), absorption_.dense_edf(k), rows_.locations()[k]};
}

bool WideRidges::enter(ParameterSet open, int version, bool only_forced) {
  std::vector<WideEffect*> offered;
  Stack scores(model_.parameters());
  for (WideEffect& effect : effects_) {
    const bool is_due = !only_forced && effect.examined != version &&
                        effect.departures < kMostWideDepartures && effect.value.size() == 0;
    if (effect.is_in() || !open[effect.parameter]) continue;
    if (effect.entry == Entry::kSelected && !is_due) continue;
    // Its evidence and its ratio must be those of its margin alone.
    if (effect.entry == Entry::kSelected && !partners(effect, in_, rows_).empty()) continue;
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

void WideRidges::absorb(Quadratic& quadratic) {
  list_effects();
  absorption_.take_from(quadratic);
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
      dense::where_finite(ridges, dense::row_scaled(ridges, target.head(set.size())));
  pull -= sparse::product(others.penalty(), target);
  follow(pull);
  if (in_.empty()) return {};
  Stack right = system.sums(scores());
  Stack values = steps();
  for (std::size_t e = 0; e < in_.size(); ++e) dense::add_multiple(in_[e]->value, 1, values[e]);
  add(penalised(in_, values), -1, right);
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
    if (!effect->is_tuned()) continue;
    const int k = effect->parameter;
    const Vector mode = effect->value + step_of(effect).value;
    effect->evidence = evidence_at_optimum(*effect, mode, copies_.total);
    gain += tune(*effect, mode.squaredNorm(), residuals_of(k, scores[k]), least_gain);
  }
  if (gain > 0) list_effects();
  for (WideEffect* effect : in_) {
    if (!effect->is_tuned()) continue;
    // A step may overshoot, and the optimum is no worse than where it started.
    const Vector mode = effect->value + step_of(effect).value;
    effect->evidence =
        std::max(effect->evidence, evidence_at_optimum(*effect, mode, copies_.total));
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
  const Blocks information = absorption_.whole_information(quadratic);
  Posterior others(information, ridges, quadratic.penalty(), model_.ordering);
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
  }
  const Stack own = steps(), pulls = penalised(in_, own);
  for (std::size_t e = 0; e < in_.size(); ++e) size.penalty += dense::dot(own[e], pulls[e]);
  rows_.state().sum_blocks(
      direction.cols, &size.information, 1, [&](const RowBlock& block, double* sum) {
        for_each_range(block.count, kBlockRows, [&](Index done, Index count) {
          double squares[kBlockRows];
          rows_.information().along(block.first + done,
                                    direction.middle_rows(block.first + done, count), squares);
          *sum += dense::sum(squares, count);
        });
      });
  size.information = std::max(size.information, 0.0);
  return size;
}

void WideRidges::move(double share) {
  is_unsettled_ = false;
  for (WideEffect& effect : effects_) {
    if (effect.value.size() == 0) continue;
    dense::add_multiple(step_of(&effect).value, share, effect.value);
    dense::add_multiple(step_of(&effect).fitted, share, effect.fitted);
    if (effect.is_in()) continue;
    if (share == 1) effect.value = effect.fitted = Vector();
    is_unsettled_ |= share < 1;
  }
  if (!is_active()) std::fill(model_.left_by_wide.begin(), model_.left_by_wide.end(), 1.0);
}

}  // namespace distboost::joint
