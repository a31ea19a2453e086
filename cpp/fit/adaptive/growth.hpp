// Grows a tree for each parameter, a split at a time, for as long as BIC falls.
#pragma once

#include <memory>

#include "fit/adaptive/tree.hpp"
#include "fit/state.hpp"

namespace distboost::adaptive {

// What growth needs to know about one parameter.
struct Plan {
  std::vector<int> usable;  // The inputs that its gates may weigh, without input 0.
  double ridge;             // On the values of all nodes but the root.
  bool is_shape;            // Shapes stay neutral until the first of them has its turn.
  bool is_linked;           // It is a constant that moves together with the parameter before it.
  bool follows_its_like;    // As one class's predictor follows another's.
};

struct Problem {
  const Likelihood& likelihood;
  Sample sample;  // Its weights add up to their effective number of rows.
  ConstView eta;  // Before any tree.
  double floor;   // Of the robust risk.
  const Inputs& inputs;
  std::vector<Plan> plans;
  std::vector<int> turns;  // The parameters, in the order in which they grow.
  Index sample_rows;       // Those on which a split is sought.
  Index most_tree_splits, most_splits;
};

// One for each parameter. Stages share those that did not change.
using Trees = std::vector<std::shared_ptr<const Tree>>;

// All the trees after some split, which was made for `parameter`.
struct Stage {
  Trees trees;
  int parameter;
  double risk;
};

// The start, then a stage for each split. A value is to be divided by the root of its plan's ridge.
std::vector<Stage> grow(const Problem& problem, ThreadPool& pool);

}  // namespace distboost::adaptive
