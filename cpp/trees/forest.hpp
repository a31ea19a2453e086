// Fitted soft trees, and their exact predictions.
#pragma once

#include <cstdint>
#include <vector>

#include "base/thread_pool.hpp"
#include "base/view.hpp"

namespace distboost::trees {

inline constexpr int kMostSplits = 255;

// A factor's gate holds a byte per slot: the share of a row that goes right, in 255ths.
inline constexpr int kFullShare = 255;

// One feature as the caller holds it. A factor's values are level codes, with -1 for missing.
struct Column {
  const double* values;
  Index levels;  // Zero for a number.
  double lower;  // Numbers are clamped to this range, so a fit is flat beyond its data.
  double upper;

  // The levels, then "missing", then "unseen".
  Index slots() const { return levels + 2; }
  Index slot(Index row) const {
    const double code = values[row];
    return code >= 0 && code < levels ? static_cast<Index>(code) : levels + (code != -1);
  }
};

// A further number in an oblique gate. It adds (x - centre) / width to the logit, or nothing if it
// is missing. The width may be negative.
struct Tilt {
  int feature;
  double centre;
  double width;
  double risk_reduction;  // Its part of the tree's gain in likelihood.
};

// The share of a row that goes right: expit((x - centre) / width), or a table for a factor.
struct Gate {
  int feature = 0;
  double centre = 0;
  double width = 1;
  double missing = 0.5;  // The share of a row whose number is missing.
  std::vector<std::uint8_t> shares;
  std::vector<Tilt> tilts{};
};

// Split j divides `leaf`: the left part keeps that number and the right part becomes leaf j + 1.
struct Split {
  int leaf;
  Gate gate;
  double risk_reduction;  // Its own feature's part of the tree's gain in likelihood.
};

struct Tree {
  int parameter = 0;
  std::vector<Split> splits;
  std::vector<double> values;  // One more than there are splits.
};

// The share that goes right, for each of `rows` rows from `first` on.
void open_gate(const Gate& gate, const std::vector<Column>& columns, Index first, Index rows,
               double* shares);

// Adds each tree to its parameter's column of `eta`.
void add_trees(const std::vector<Tree>& trees, const std::vector<Column>& columns, View eta,
               ThreadPool& pool);

}  // namespace distboost::trees
