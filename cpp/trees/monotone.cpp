#include "trees/monotone.hpp"

#include <algorithm>

namespace distboost::trees {

// From the last split to the first. Cutting a side off at a level keeps the order within it.
void make_monotone(Tree& tree, const std::vector<int>& directions,
                   const std::vector<double>& masses) {
  std::vector<double>& values = tree.values;
  std::vector<std::vector<int>> below(values.size());
  for (std::size_t leaf = 0; leaf < values.size(); ++leaf) below[leaf] = {static_cast<int>(leaf)};
  for (std::size_t j = tree.splits.size(); j-- > 0;) {
    std::vector<int>&left = below[tree.splits[j].leaf], &right = below[j + 1];
    if (directions[j] != 0) {
      const std::vector<int>& lower = directions[j] > 0 ? left : right;
      const std::vector<int>& upper = directions[j] > 0 ? right : left;
      // Bisects for the level at which both sides give up equally much, which is least squares.
      const auto [least, most] = std::minmax_element(values.begin(), values.end());
      double low = *least, high = *most;
      for (int step = 0; step < 30; ++step) {
        const double level = (low + high) / 2;
        double excess = 0;
        for (const int leaf : lower) excess += masses[leaf] * std::max(values[leaf] - level, 0.0);
        for (const int leaf : upper) excess -= masses[leaf] * std::max(level - values[leaf], 0.0);
        (excess > 0 ? low : high) = level;
      }
      for (const int leaf : lower) values[leaf] = std::min(values[leaf], high);
      for (const int leaf : upper) values[leaf] = std::max(values[leaf], high);
    }
    left.insert(left.end(), right.begin(), right.end());
  }
}

}  // namespace distboost::trees
