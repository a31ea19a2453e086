// Shapley values of a sum of soft trees, against weighted background rows.
//
// A set S of players is worth the mean prediction with S taken from the row and all others from a
// background row. A leaf is a product of one factor for each player on its path, so its worth is
// the row's product over S times the background's mean product over the rest. Those means are
// found once, and the cost is the sum of the two numbers of rows, not their product. An oblique
// gate mixes the two rows' values, so the leaves below one have means for each explained row.
// All that is exact. Paths of too many players, or too many such paths, are left to
// `shapley_draws`.
#pragma once

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "trees/forest.hpp"

namespace distboost::trees {

struct ShapleyGame {
  std::vector<Column> rows, background;
  Index n_rows;
  Weights weights;  // Of the background.
  // The player of each feature. Several may share one, and -1 marks a feature of several players.
  std::vector<int> players;
  bool of_pairs;  // Asks for Grabisch and Roubens' interaction indices in place of the values.
  std::uint64_t seed;
};

struct ShapleyValues {
  double base = 0;  // The background's mean prediction, if any row is explained.
  // For each row, under two players in ascending order, or under one player twice.
  std::map<std::pair<int, int>, std::vector<double>> values;
  // The trees that were left out: a feature has several players.
  std::vector<int> skipped;
  bool is_exact = true;
};

std::vector<int> features_of(const Gate& gate);

inline int place_of(int player, const std::vector<int>& ascending) {
  const auto place = std::lower_bound(ascending.begin(), ascending.end(), player);
  return static_cast<int>(place - ascending.begin());
}

ShapleyValues shapley_values(const std::vector<Tree>& trees, const ShapleyGame& game,
                             ThreadPool& pool);

}  // namespace distboost::trees
