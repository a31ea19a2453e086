// An adaptive soft tree, whose gates are logistic in a weighted sum of the inputs.
#pragma once

#include "base/thread_pool.hpp"
#include "fit/adaptive/inputs.hpp"

namespace distboost::adaptive {

struct Weight {
  int input;
  double value;
};

// The first weight is that of input 0. Inputs that are not listed stay out of the gate.
using Gate = std::vector<Weight>;

struct Split {
  int parent;
  Gate gate;
};

// As `Tree` in records/soft_tree.py: split j divides its parent into nodes 2j + 1 and, behind its
// gate, 2j + 2. Node 2j has value j. The coefficients are the values, then each gate's weights.
struct Tree {
  std::vector<Split> splits;
  std::vector<double> values{0.0};

  Index size() const { return splits.size(); }
  Index nodes() const { return 2 * size() + 1; }
  Index coefficients() const;
  // It predicts the same, as the new node's value is zero.
  Tree with_split(Split split) const;
  Tree moved_by(const std::vector<double>& step) const;
};

// Writes a tree's predictions in full precision. `inputs` has a column for each input.
void predict(const Tree& tree, ConstView inputs, double* out, ThreadPool& pool);

// Writes the weighted sum of the inputs for the block of rows at `first`.
void combine(const Gate& gate, const Inputs& inputs, Index first, Index rows, float* out);

// One block of rows on its way through a tree, in single precision.
class Flow {
 public:
  // `root` has each row's probability of reaching the root.
  void run(const Tree& tree, const Inputs& inputs, Index first, Index rows, const float* root);
  // Each row's probability of reaching a node.
  const float* path(Index node) const { return &paths_[node * kBlockRows]; }
  void predict(const Tree& tree, float* out) const;
  // Finds the derivative of each row's prediction in the argument of each gate, for `slope`.
  void differentiate(const Tree& tree);
  const float* slope(Index split) const { return &gates_[split * kBlockRows]; }

 private:
  Index rows_ = 0;
  Column gates_, paths_, below_;
  Columns sums_;
};

}  // namespace distboost::adaptive
