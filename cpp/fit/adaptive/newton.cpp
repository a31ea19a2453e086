#include "fit/adaptive/newton.hpp"

#include <cmath>
#include <limits>

#include "math/solve_small.hpp"

namespace distboost::adaptive {
namespace {

// Steps end once they gain less than this, in all and for each row.
constexpr double kNegligibleGain = 0.05;
constexpr double kNegligibleRowGain = 1e-5;
// Curvature is taken from this many rows. That slows steps but does not bias.
constexpr Index kCurvatureRows = 64 * kBlockRows;
// A bolder first step leaves more plateaus but fails more often, which is dear on many rows.
constexpr double kBoldDamping = 1e-4, kCautiousDamping = 1e-3;
// The least is about the rounding error of the matrix.
constexpr double kLeastDamping = 1e-7, kMostDamping = 1e4;
constexpr int kMostCorrections = 2;
constexpr Index kTaskRows = 4 * kBlockRows;

void multiply(const float* __restrict a, const float* __restrict b, Index rows,
              float* __restrict out) {
  for (Index i = 0; i < rows; ++i) out[i] = a[i] * b[i];
}

// Calls `visit(place, value, ridge)` for each coefficient.
template <class Visit>
void for_each_coefficient(const Tree& tree, Visit visit) {
  Index place = 0;
  for (; place <= tree.size(); ++place) visit(place, tree.values[place], place > 0 ? 1.0 : 0.0);
  for (const Split& split : tree.splits) {
    for (const Weight& weight : split.gate) {
      visit(place++, weight.value, weight.input > 0 ? kWeightRidge : 0.0);
    }
  }
}

}  // namespace

double penalty(const Tree& tree) {
  double total = 0;
  for_each_coefficient(tree,
                       [&](Index, double value, double ridge) { total += ridge * value * value; });
  return total / 2;
}

std::vector<double> Equations::solve(std::vector<double> right, double damping) const {
  std::vector<double> damped = matrix;
  const Index size = right.size();
  for (Index i = 0; i < size; ++i) damped[i * (size + 1)] += damping;
  solve_small(damped.data(), right.data(), static_cast<int>(size));
  return right;
}

TreeFitter::TreeFitter(const Inputs& inputs, Index rows, ThreadPool& pool)
    : inputs_(inputs),
      rows_(rows),
      sample_(std::min(rows, kCurvatureRows)),
      reducer_(pool),
      workspaces_(pool.size()),
      root_(zero_column(rows)),
      values_(rows),
      trial_(rows) {
  std::fill_n(root_.data(), rows, 1.f);
}

// Sends each block of the first `rows` through the tree, then calls `task(workspace, first, count,
// part)`. That takes about `work` nanoseconds a row.
template <class Task>
void TreeFitter::sum(const Tree& tree, Index rows, double work, std::vector<double>& totals,
                     const Task& task) {
  reducer_.pool().progress().poll();
  reducer_.sum(block_count(rows, kTaskRows), (work + 0.5 * tree.size()) * kTaskRows, totals.data(),
               totals.size(), [&](Index index, int thread, double* part) {
                 Workspace& own = workspaces_[thread];
                 const Index end = std::min(rows, (index + 1) * kTaskRows);
                 for (Index first = index * kTaskRows; first < end; first += kBlockRows) {
                   const Index count = padded_count(first, rows);
                   own.flow.run(tree, inputs_, first, count, &root_[first]);
                   task(own, first, count, part);
                 }
               });
}

void TreeFitter::predict(const Tree& tree, Index rows, Column& out) {
  std::vector<double> none;
  sum(tree, rows, 0, none,
      [&](Workspace& own, Index first, Index, double*) { own.flow.predict(tree, &out[first]); });
}

// The gradient of the log-likelihood, and then the loss.
std::vector<double> TreeFitter::pass(const Tree& tree, Loss& loss, RowValues& values) {
  std::vector<double> totals(tree.coefficients() + 1);
  const auto add = [&](const RowBlock& block, double* part) {
    Workspace& own = workspaces_[block.thread];
    const auto run = [&](Index first) {
      own.flow.run(tree, inputs_, first, padded_count(first, rows_), &root_[first]);
    };
    const Index end = block.first + block.count;
    for (Index first = block.first; first < end; first += kBlockRows) {
      run(first);
      own.flow.predict(tree, &values.fitted[first]);
    }
    part[totals.size() - 1] += loss.evaluate(block, values);
    for (Index first = block.first; first < end; first += kBlockRows) {
      if (block.count > kBlockRows) run(first);
      own.flow.differentiate(tree);
      add_gradient(tree, own, &values.scores[first], first, padded_count(first, rows_), part);
    }
  };
  const Index longest = loss.takes_all_rows() ? rows_ : kBlockRows;
  reducer_.pool().progress().poll();
  reducer_.sum(block_count(rows_, longest), (2.0 + tree.size()) * longest, totals.data(),
               totals.size(), [&](Index index, int thread, double* part) {
                 const Index first = index * longest;
                 add({{first, std::min(longest, rows_ - first), first}, thread}, part);
               });
  loss.end_pass();
  return totals;
}

void TreeFitter::add_gradient(const Tree& tree, Workspace& own, const float* scores, Index first,
                              Index count, double* out) const {
  own.left.clear();
  for (Index j = 0; j <= tree.size(); ++j) own.left.push_back(own.flow.path(2 * j));
  own.right.assign(1, scores);
  add_products(own.left, own.right, count, out);
  alignas(64) float pull[kBlockRows];
  own.right[0] = pull;
  for (Index j = 0; j < tree.size(); ++j) {
    out += own.left.size();
    own.left.clear();
    for (const Weight& weight : tree.splits[j].gate) {
      own.left.push_back(inputs_.at(first, weight.input));
    }
    multiply(own.flow.slope(j), scores, count, pull);
    add_products(own.left, own.right, count, out);
  }
}

// Leaves its columns, times the root of each row's curvature, in `own.left`.
void TreeFitter::find_jacobian(const Tree& tree, Workspace& own, Index first, Index count) const {
  own.room.resize(std::max<Index>(own.room.size(), tree.coefficients() * kBlockRows));
  own.left.clear();
  const auto append = [&](const float* a, const float* b) {
    float* column = &own.room[own.left.size() * kBlockRows];
    multiply(a, b, count, column);
    own.left.push_back(column);
    return column;
  };
  alignas(64) float roots[kBlockRows];
  const float* curvatures = &values_.curvatures[first];
  for (Index i = 0; i < count; ++i) roots[i] = std::sqrt(curvatures[i]);
  for (Index j = 0; j <= tree.size(); ++j) append(own.flow.path(2 * j), roots);
  for (Index j = 0; j < tree.size(); ++j) {
    const Gate& gate = tree.splits[j].gate;
    const float* slope = append(own.flow.slope(j), roots);
    for (size_t w = 1; w < gate.size(); ++w) append(slope, inputs_.at(first, gate[w].input));
  }
}

Equations TreeFitter::equations(const Tree& tree, const std::vector<double>& gradient) {
  const Index size = tree.coefficients();
  Equations out{std::vector<double>(size), std::vector<double>(size * size), {}};
  sum(tree, sample_, 0.01 * size * (size + 20), out.matrix,
      [&](Workspace& own, Index first, Index count, double* part) {
        own.flow.differentiate(tree);
        find_jacobian(tree, own, first, count);
        add_squares(own.left, count, part);
      });
  const View matrix{out.matrix.data(), size, size, size};
  const double inflation = static_cast<double>(rows_) / sample_;
  for_each_coefficient(tree, [&](Index j, double value, double ridge) {
    const double diagonal = inflation * matrix(j, j) + ridge;
    // The floor holds back a gate that no row feels, as one behind a value of zero.
    const double scale = std::sqrt(std::max(diagonal, j <= tree.size() ? 1e-6 : 1));
    out.scale.push_back(scale);
    out.gradient[j] = (gradient[j] - ridge * value) / scale;
    matrix(j, j) = diagonal / (scale * scale);
    for (Index i = 0; i < j; ++i) matrix(j, i) = matrix(i, j) *= inflation / (out.scale[i] * scale);
  });
  return out;
}

// By r the predictions of `moved` miss those that are linear in `step`. Returns J'Wr, then r'Wr.
std::vector<double> TreeFitter::bend(const Tree& tree, const Tree& step, const Tree& moved) {
  predict(moved, sample_, trial_.fitted);
  std::vector<double> totals(tree.coefficients() + 1);
  sum(tree, sample_, tree.size(), totals,
      [&](Workspace& own, Index first, Index count, double* part) {
        alignas(64) float miss[kBlockRows], other[kBlockRows];
        own.flow.predict(step, miss);
        own.flow.differentiate(tree);
        for (Index j = 0; j < tree.size(); ++j) {
          combine(step.splits[j].gate, inputs_, first, count, other);
          const float* slope = own.flow.slope(j);
          for (Index i = 0; i < count; ++i) miss[i] += slope[i] * other[i];
        }
        const float *after = &trial_.fitted[first], *before = &values_.fitted[first];
        for (Index i = 0; i < count; ++i) miss[i] = after[i] - before[i] - miss[i];
        multiply(miss, &values_.curvatures[first], count, other);
        add_gradient(tree, own, other, first, count, part);
        const float* pair[] = {miss, other};
        simd::add_product_tile<1, 1>(pair, pair + 1, count, part + totals.size() - 1, 1);
      });
  for (double& total : totals) total *= static_cast<double>(rows_) / sample_;
  return totals;
}

// The tree after a step, corrected so that its predictions move as the linear model said, as in
// geodesic acceleration. Absent if they would still miss by most of the `promised` gain. This needs
// only the sample, and spares most of the passes over all rows that would fail.
std::optional<Tree> TreeFitter::corrected(const TreeFit& from, std::vector<double> step,
                                          double damping, double promised) {
  Tree moved = from.tree.moved_by(step), linear = from.tree;
  if (moved.size() == 0 || !has_many_rows()) return moved;
  const double* next = step.data();
  for (double& value : linear.values) value = *next++;
  for (Split& split : linear.splits) {
    for (Weight& weight : split.gate) weight.value = *next++;
  }
  std::optional<Tree> best;
  double least = 0.75 * promised, last = std::numeric_limits<double>::infinity();
  for (int round = 0;; ++round) {
    const std::vector<double> sums = bend(from.tree, linear, moved);
    const double cost = sums.back() / 2;
    if (cost < least) best = moved, least = cost;
    if (round == kMostCorrections || !(cost < last) || cost < 0.1 * promised) return best;
    last = cost;
    for (size_t j = 0; j < step.size(); ++j) step[j] = -sums[j] / from.equations.scale[j];
    step = from.equations.solve(std::move(step), damping);
    for (size_t j = 0; j < step.size(); ++j) step[j] /= from.equations.scale[j];
    moved = moved.moved_by(step);
  }
}

TreeFit TreeFitter::refine(Tree tree, Loss& loss, int steps) {
  std::vector<double> totals = pass(tree, loss, values_);
  TreeFit best{std::move(tree), totals.back(), {}};
  const double negligible = kNegligibleGain + kNegligibleRowGain * rows_;
  double damping = has_many_rows() ? kCautiousDamping : kBoldDamping;
  // Returns what the step gained, or a negative number if it failed.
  const auto try_step = [&] {
    const Equations& system = best.equations;
    std::vector<double> step = system.solve(system.gradient, damping);
    double promised = 0;
    for (size_t j = 0; j < step.size(); ++j) {
      promised += step[j] * (system.gradient[j] + damping * step[j]) / 2;
      if (!(std::abs(step[j] /= system.scale[j]) < 1e15)) return -1.0;
    }
    // On few rows a small step may lead off a plateau, but rounding must not decide its fate.
    if (std::abs(promised) < (has_many_rows() ? 0.5 : 1e-3) * negligible) return 0.0;
    std::optional<Tree> moved = corrected(best, std::move(step), damping, promised);
    if (!moved) return -1.0;
    std::vector<double> trial = pass(*moved, loss, trial_);
    const double gain = best.cost() - trial.back() - penalty(*moved);
    if (!(gain >= 0)) return -1.0;
    best.tree = std::move(*moved), best.loss = trial.back(), best.has_moved = true;
    totals = std::move(trial);
    std::swap(values_, trial_);
    return gain;
  };
  for (; steps > 0 && !best.has_converged; --steps) {
    double gain;
    best.equations = equations(best.tree, totals);
    while ((gain = try_step()) < 0 && damping <= kMostDamping) damping *= 8;
    best.has_converged = gain < negligible;
    damping = std::max(damping / 6, kLeastDamping);
  }
  return best;
}

std::vector<double> TreeFitter::score_gains(const Tree& tree, const std::vector<int>& candidates) {
  const Index size = tree.coefficients(), count = candidates.size(), height = size + 1;
  // The Jacobian and the working residuals, times the Jacobian and then each candidate's column.
  // After those come the candidates' squares.
  std::vector<double> sums(height * (size + count) + count);
  const View table{sums.data(), height, size + count, height};
  const Index squares = table.rows * table.cols;
  sum(tree, rows_, 0.03 * sums.size(), sums,
      [&](Workspace& own, Index first, Index rows, double* part) {
        own.flow.differentiate(tree);
        find_jacobian(tree, own, first, rows);
        alignas(64) float residuals[kBlockRows], columns[3][kBlockRows];
        const float *scores = &values_.scores[first], *curvatures = &values_.curvatures[first];
        for (Index i = 0; i < rows; ++i)
          residuals[i] = scores[i] / std::sqrt(curvatures[i] + 1e-20f);
        own.right = own.left;
        own.left.push_back(residuals);
        add_products(own.left, own.right, rows, part);
        for_each_range(count, 3, [&](Index done, Index width) {
          own.right.clear();
          for (Index c = 0; c < width; ++c) {
            multiply(own.left[2], inputs_.at(first, candidates[done + c]), rows, columns[c]);
            own.right.push_back(columns[c]);
            simd::add_product_tile<1, 1>(&own.right[c], &own.right[c], rows,
                                         part + squares + done + c, 1);
          }
          add_products(own.left, own.right, rows, part + (size + done) * height);
        });
      });
  // Sweeping out the coefficients leaves each candidate's score and variance given them.
  for_each_coefficient(tree, [&](Index j, double value, double ridge) {
    table(j, j) += ridge + 10 * kLeastDamping * table(j, j) + 1e-9;
    table(size, j) -= ridge * value;
  });
  for (Index j = 0; j < size; ++j) {
    for (Index c = j + 1; c < table.cols && table(j, j) > 0; ++c) {
      const double ratio = table(j, c) / table(j, j);
      for (Index i = j + 1; i < height; ++i) table(i, c) -= ratio * table(i, j);
      if (c >= size) sums[squares + c - size] -= ratio * table(j, c);
    }
  }
  std::vector<double> gains(count);
  for (Index c = 0; c < count; ++c) {
    const double score = table(size, size + c);
    gains[c] = score * score / (std::max(sums[squares + c], 0.0) + kWeightRidge) / 2;
  }
  return gains;
}

}  // namespace distboost::adaptive
