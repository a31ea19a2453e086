// Unbiased estimates of one tree's Shapley values, where its paths have too many players.
//
// Below a gate of many numbers the players form a weighted voting game, whose exact values no
// algorithm finds in polynomial time. Each tree draws for itself, so the errors of a forest's trees
// cancel. The draws do not depend on the explained rows.
#pragma once

#include "trees/shapley.hpp"

namespace distboost::trees {

inline constexpr Index kDrawnRows = 128;

struct DrawnTree {
  std::uint64_t seed = 0;
  std::vector<int> players;  // Ascending.
  // Where the values of the a-th and b-th go, at a * players + b for a <= b. Null if not asked for.
  std::vector<double*> targets;
};

// Adds to the targets in up to kDrawnRows rows. Returns the background's mean prediction, or zero
// for pairs. A row's values add up exactly to its prediction less that.
double add_drawn(const Tree& tree, const DrawnTree& drawn, const ShapleyGame& game, Index first,
                 Index rows);

}  // namespace distboost::trees
