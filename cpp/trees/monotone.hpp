// Makes a soft tree monotone in chosen numbers, at every value of all its features.
//
// A tree's slope in a number is a positive mixture, over the gates on that number, of the right
// subtree's value less the left's. So it is enough that no leaf on one side passes one on the
// other.
#pragma once

#include <vector>

#include "trees/forest.hpp"

namespace distboost::trees {

// `directions` has 1, -1 or 0 for each split, and `masses` the weight of each leaf.
void make_monotone(Tree& tree, const std::vector<int>& directions,
                   const std::vector<double>& masses);

}  // namespace distboost::trees
