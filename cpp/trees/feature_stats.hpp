// What earlier trees have shown about each feature of one parameter.
#pragma once

#include <limits>
#include <vector>

#include "trees/forest.hpp"

namespace distboost::trees {

// A gain that noise seldom reaches.
inline constexpr double kClearGain = 9;
inline constexpr float kNever = std::numeric_limits<float>::infinity();

// How hard it is for a split to be made. Merits are in units of log-likelihood.
struct SplitPenalty {
  float cost;         // Per unit of a gate's sharpness.
  float prior_cost;   // Per unit of the log of how much rarer its feature's clear splits are.
  float first_merit;  // What a tree's first split must exceed,
  float later_merit;  // and the others.
  int revisited;      // A tree sees at least so many of the features without a clear split.
  float tilt_cost = kNever;  // What each further number in a gate must gain.
  float pair_cost = kNever;  // What a first split pays to be judged by its children.
};

struct SampledFeature {
  int feature;
  float prior_cost;
  float evidence;     // The most that it has shown in a first split, and at least one.
  int direction = 0;  // 1 if the predictor must rise with it, and -1 if it must fall.
};

using FeatureSample = std::vector<SampledFeature>;

// Features with clear splits are preferred, which keeps a fit sparse. The others take
// turns, which keeps it quick.
class FeatureStats {
 public:
  explicit FeatureStats(std::vector<int> features);

  // The features for the next tree.
  FeatureSample draw(const SplitPenalty& penalty);

  // Takes a tree whose risk reductions are its splits' gains, and the evidence of its first split.
  void record(const Tree& tree, float evidence);

 private:
  std::vector<int> features_;  // Sorted.
  std::vector<int> clear_splits_;
  std::vector<float> evidence_;
  Index samples_ = 0;
};

}  // namespace distboost::trees
