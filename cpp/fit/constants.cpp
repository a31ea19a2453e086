#include "fit/constants.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "math/solve_small.hpp"

namespace distboost {
namespace {

constexpr int kMaxIterations = 200;
constexpr int kMaxHalvings = 20;

// How far a constant may move down and up.
struct Room {
  double down;
  double up;
};

Room room_to_move(const FitState& state, int k, double least_gain) {
  const PredictorBounds& bounds = state.likelihood().bounds(k);
  const FitState::Totals& totals = state.totals();
  const double level = totals.predictor[k] / state.weights().total;
  const double slope = std::abs(totals.score[k]);
  const double alone = std::min(slope / totals.curvature[k], bounds.max_step);
  const bool released = alone * slope / 2 > least_gain;
  return {std::min((released ? bounds.lower : bounds.soft_lower) - level, 0.0),
          std::max((released ? bounds.upper : bounds.soft_upper) - level, 0.0)};
}

}  // namespace

ConstantFitter::ConstantFitter(FitState& state, std::vector<double> hessian)
    : state_(state), hessian_(std::move(hessian)) {
  if (hessian_.empty()) reset_hessian();
}

PerParameter ConstantFitter::solve(ParameterSet fixed, double precision) {
  return descend(precision * state_.weights().total, std::numeric_limits<double>::infinity(),
                 fixed);
}

PerParameter ConstantFitter::follow(double term_gain) {
  // Each pass costs as much as an update, so a gain that is tiny beside the term's can wait.
  const double weight = state_.weights().total;
  const double tolerance = std::clamp(0.01 * term_gain, 1e-12 * weight, 1e-7 * weight);
  return descend(tolerance, std::max(term_gain, tolerance), held_);
}

PerParameter ConstantFitter::descend(double tolerance, double least_gain, ParameterSet fixed) {
  PerParameter moved = state_.zeros();
  bool failed_before = false;
  for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
    Step step = propose(least_gain, fixed);
    if (step.gain >= 0 && step.gain <= tolerance) break;
    const FitState::Totals before = state_.totals();
    if (!(step.gain > 0) || !line_search(step)) {
      reset_hessian();
      if (failed_before) break;
      failed_before = true;
      continue;
    }
    for (int k = 0; k < state_.parameters(); ++k) moved[k] += step.shift[k];
    update_hessian(step.shift, before);
    // At a kink the predicted gain never vanishes, but the real one does.
    const double gain = before.risk - state_.risk();
    const double rounding = 1e-11 * step.gain * step.share;
    if (gain < 0.01 * step.gain && std::abs(gain) < std::max(tolerance, rounding)) break;
  }
  return moved;
}

ConstantFitter::Step ConstantFitter::propose(double least_gain, ParameterSet fixed) const {
  const int size = state_.parameters();
  const FitState::Totals& totals = state_.totals();
  SmallVector<Room> room(size, {});
  for (int k = 0; k < size; ++k) {
    if (state_.is_flat(k) || !std::isfinite(totals.curvature[k])) fixed.set(k);
    if (!fixed[k]) room[k] = room_to_move(state_, k, least_gain);
  }
  const auto blocked = [&](int k, double direction) {
    return !fixed[k] && std::abs(direction > 0 ? room[k].up : room[k].down) < 1e-9 &&
           std::isfinite(state_.likelihood().bounds(k).max_step);
  };
  for (int k = 0; k < size; ++k) fixed[k] = fixed[k] || blocked(k, totals.score[k]);

  // Newton's step on the free constants, solved again whenever it pushes one into its bound.
  Step step{state_.zeros()};
  for (ParameterSet solved = ~fixed; solved != fixed;) {
    solved = fixed;
    SmallVector<double, 256> system(size * size);
    for (int i = 0; i < size; ++i) {
      for (int j = 0; j < size; ++j) {
        system[i * size + j] = fixed[i] || fixed[j] ? i == j : hessian_[i * size + j];
      }
      step.shift[i] = fixed[i] ? 0 : totals.score[i] / std::sqrt(totals.curvature[i]);
    }
    solve_small(system.data(), step.shift.data(), size);
    for (int k = 0; k < size; ++k) fixed[k] = fixed[k] || blocked(k, step.shift[k]);
  }

  double length = 1;
  for (int k = 0; k < size; ++k) {
    if (fixed[k]) continue;
    const double shift = step.shift[k] /= std::sqrt(totals.curvature[k]);
    const double limit =
        std::min(shift > 0 ? room[k].up : -room[k].down, state_.likelihood().bounds(k).max_step);
    if (std::abs(shift) * length > limit) length = limit / std::abs(shift);
    step.gain += shift * totals.score[k];
  }
  // A step that only reaches a near bound gains little, but must be taken to free the others.
  step.gain /= 2;
  step.share = length;
  for (int k = 0; k < size; ++k) step.shift[k] *= length;
  return step;
}

bool ConstantFitter::line_search(Step& step) {
  const double risk = state_.risk();
  // Close to the optimum the risk changes by less than its rounding error; the scores still guide.
  const double noise = 1e-14 * (std::abs(risk) + state_.weights().total);
  const double allowed = step.gain < noise ? risk + noise : risk;
  const auto add = [&](const RowBlock& block, View eta, double share) {
    for (int k = 0; k < state_.parameters(); ++k) {
      const double shift = share * step.shift[k];
      for (Index i = 0; i < block.count; ++i) eta(i, k) += shift;
    }
  };
  if (state_.parts()) state_.parts()->aim(step.shift.data());
  const double share = state_.line_search(kAllMoved, kMaxHalvings, add, [&] {
    return state_.risk() < allowed && std::isfinite(state_.risk());
  });
  for (double& shift : step.shift) shift *= share;
  return share > 0;
}

void ConstantFitter::update_hessian(const PerParameter& shift, const FitState::Totals& before) {
  const int size = state_.parameters();
  const FitState::Totals& after = state_.totals();
  PerParameter step = state_.zeros(), change = step, expected = step;
  for (int k = 0; k < size; ++k) {
    if (shift[k] == 0) continue;
    const double ratio = after.curvature[k] / before.curvature[k];
    // Over a step that changes the curvature much, the secant says little about the present.
    if (!(ratio > 0.25 && ratio < 4)) return reset_hessian();
    const double scale = std::sqrt((before.curvature[k] + after.curvature[k]) / 2);
    step[k] = shift[k] * scale;
    change[k] = (before.score[k] - after.score[k]) / scale;
  }
  double seen_curvature = 0, expected_curvature = 0;
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j < size; ++j) expected[i] += hessian_[i * size + j] * step[j];
    if (shift[i] == 0) change[i] = expected[i];
    seen_curvature += step[i] * change[i];
    expected_curvature += step[i] * expected[i];
  }
  if (!(expected_curvature > 0) || !std::isfinite(seen_curvature)) return;
  // Powell's damping keeps the matrix positive definite where the risk is not convex.
  if (seen_curvature < 0.2 * expected_curvature) {
    const double share = 0.8 * expected_curvature / (expected_curvature - seen_curvature);
    for (int k = 0; k < size; ++k) change[k] = share * change[k] + (1 - share) * expected[k];
    seen_curvature = 0.2 * expected_curvature;
  }
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j < size; ++j) {
      hessian_[i * size + j] +=
          change[i] * change[j] / seen_curvature - expected[i] * expected[j] / expected_curvature;
    }
  }
}

void ConstantFitter::reset_hessian() {
  const int size = state_.parameters();
  hessian_.assign(size * size, 0.0);
  for (int k = 0; k < size; ++k) hessian_[k * size + k] = 1;
}

}  // namespace distboost
