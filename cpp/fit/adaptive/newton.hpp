// Penalised likelihood for all the values and weights of one tree, by Levenberg and Marquardt.
// Values are in units that give each, but for the root's, a ridge of one.
#pragma once

#include <optional>

#include "fit/adaptive/tree.hpp"
#include "fit/state.hpp"

namespace distboost::adaptive {

// The ridge on weights. It costs 10 units of log-likelihood to make a jump within 1% of a feature's
// standard deviation.
inline constexpr double kWeightRidge = 0.002;

double penalty(const Tree& tree);

// A tree's predictions, with each row's weighted score and curvature there.
struct RowValues {
  Column fitted, scores, curvatures;
  explicit RowValues(Index rows) : fitted(zero_column(rows)), scores(fitted), curvatures(fitted) {}
};

// A sum over rows that depends on a tree's predictions.
class Loss {
 public:
  virtual ~Loss() = default;
  // True if it must get all rows at once, on the calling thread. Otherwise it gets blocks.
  virtual bool takes_all_rows() const { return false; }
  // The loss of some rows at their `fitted` values. It writes their scores and curvatures.
  virtual double evaluate(const RowBlock& block, RowValues& values) = 0;
  // All rows have been evaluated.
  virtual void end_pass() {}
};

// The gradient and the Gauss-Newton matrix, scaled to a unit diagonal, and that scale.
struct Equations {
  std::vector<double> gradient, matrix, scale;

  // Solves for the scaled `right` side, with `damping` added to the diagonal.
  std::vector<double> solve(std::vector<double> right, double damping) const;
};

struct TreeFit {
  Tree tree;
  double loss;
  // From the start of the last step.
  Equations equations;

  bool has_moved = false, has_converged = false;

  double cost() const { return loss + penalty(tree); }
};

// Fits trees to the first `rows` rows.
class TreeFitter {
 public:
  TreeFitter(const Inputs& inputs, Index rows, ThreadPool& pool);

  // Each row's probability of reaching the root, which starts at one.
  Column& root() { return root_; }
  // Of the tree that `predict` or `evaluate` was given or `refine` returned.
  RowValues& values() { return values_; }

  void predict(const Tree& tree) { predict(tree, rows_, values_.fitted); }
  double evaluate(const Tree& tree, Loss& loss) { return pass(tree, loss, values_).back(); }
  TreeFit refine(Tree tree, Loss& loss, int steps);
  // For the tree of one split that `refine` returned: what a weight for each of the `candidates`
  // would gain, by the score test.
  std::vector<double> score_gains(const Tree& tree, const std::vector<int>& candidates);

 private:
  struct Workspace {
    Flow flow;
    Column room;
    Columns left, right;
  };

  // Whether a pass over all rows costs far more than one over the sample.
  bool has_many_rows() const { return rows_ >= 3 * sample_; }
  template <class Task>
  void sum(const Tree& tree, Index rows, double work, std::vector<double>& totals,
           const Task& task);
  void predict(const Tree& tree, Index rows, Column& out);
  std::vector<double> bend(const Tree& tree, const Tree& step, const Tree& moved);
  std::optional<Tree> corrected(const TreeFit& from, std::vector<double> step, double damping,
                                double promised);
  std::vector<double> pass(const Tree& tree, Loss& loss, RowValues& values);
  void add_gradient(const Tree& tree, Workspace& own, const float* scores, Index first, Index count,
                    double* out) const;
  void find_jacobian(const Tree& tree, Workspace& own, Index first, Index count) const;
  Equations equations(const Tree& tree, const std::vector<double>& gradient);

  const Inputs& inputs_;
  Index rows_;
  Index sample_;  // The rows that curvature is taken from.
  Reducer reducer_;
  std::vector<Workspace> workspaces_;  // For each thread.
  Column root_;
  RowValues values_, trial_;
};

}  // namespace distboost::adaptive
