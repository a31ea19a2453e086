// What earlier trees have shown about each feature of one parameter.
#pragma once

#include <vector>

#include "trees/forest.hpp"

namespace distboost::trees {

// A gain that noise seldom reaches.
inline constexpr double kClearGain = 9;

// How hard it is for a split to be made. Merits are in units of log-likelihood.
struct Caution {
  float charge;       // The price of a gate's sharpness and of the doubt about its feature.
  float first_merit;  // What a tree's first split must exceed,
  float later_merit;  // and the others.
  int revisited;      // A tree sees at least so many of the features that have never paid.
};

struct Offered {
  int feature;
  float doubt;
  float evidence;  // The most that it has shown in a first split, and at least one.
};

using Offer = std::vector<Offered>;

// Features that have paid are preferred, which keeps a fit sparse. Those that never have take
// turns, which keeps it quick.
class Repute {
 public:
  explicit Repute(std::vector<int> features);

  // The features for the next tree.
  Offer offer(const Caution& caution);

  // Takes a tree whose credits are its splits' gains, and the evidence of its first split.
  void reward(const Tree& tree, float evidence);

 private:
  std::vector<int> features_;  // Sorted.
  std::vector<int> wins_;
  std::vector<float> evidence_;
  Index offers_ = 0;
};

}  // namespace distboost::trees
