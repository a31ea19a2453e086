// Finds the gate that best divides a leaf, from the leaf's histograms.
//
// A leaf with path probability P and a gate s offer the direction P (s - mean). Scores g and
// curvatures h are scaled to average one in square and in value, so a gain is in units of
// log-likelihood whatever the family and the weights, and the ridge counts rows.
#pragma once

#include <Eigen/Core>
#include <limits>

#include "trees/feature.hpp"

namespace distboost::trees {

// One slot of a histogram: the sums of g P and h P^2 for each of two sibling leaves.
using Slot = Eigen::Array4f;

// The ridge on a split's rise, in a leaf of this much curvature. Its second part covers rounding.
inline float ridge(float mass) { return 0.03f + 1e-5f * mass; }

// Rows that reach a leaf with less probability are left out of its search, not of its value.
inline constexpr float kNegligiblePath = 0.2f;
// The centre of a gate that only parts missing values from all others, which go left.
inline constexpr double kBeyondAll = 1e30;

inline constexpr float kNoMerit = -std::numeric_limits<float>::infinity();

struct Candidate {
  float merit = kNoMerit;  // The gain less the cost of the gate's freedom.
  float gain = 0;
  float evidence = 0;  // For a factor, the gain as a multiple of what noise would give.
  float ridge = 0;
  float mean_share = 0;
  float level = 0;  // The Newton step of the whole leaf,
  float rise = 0;   // and from its left part to its right.
  Gate gate;
};

// Sums over a leaf of g P and h P^2, times powers of the share s.
struct Moments {
  float g = 0, gs = 0, h = 0, hs = 0, hss = 0;

  void add(float score, float curvature, float share) {
    g += score, gs += score * share;
    h += curvature, hs += curvature * share, hss += curvature * share * share;
  }
  // With the sums that these shares give in place of its own.
  Moments with_shares(const float* score, const float* curvature, const float* shares,
                      Index count) const;
  // All of a candidate but its gate.
  Candidate solve(float cost) const;
};

// `side` picks the sibling. Each of these gives no merit where a feature cannot divide the leaf.
//
// The cost of a factor's levels is divided by the `evidence` that it has shown before. Boosting
// then goes on until the levels' effects are shrunk about as much as random effects would be.
Candidate best_level_gate(const Feature& factor, const Slot* histogram, int side, float evidence);

struct CoarseChoice {
  float merit = kNoMerit;
  int gate = 0;
};

// The best coarse gate of a number for both siblings. `cost` is per unit of its `sharpness`.
// A gate may not rise against a `direction` of 1 or -1.
void best_coarse_gates(const Feature& number, const Slot* histogram, float cost, int direction,
                       CoarseChoice choices[2]);

// A gate of the root, with the missing values at the mean share.
Candidate given_gate(const Feature& number, const Slot* histogram, float centre, float width);

// Moves a coarse gate's centre and width to their best, and routes the missing values.
Candidate refine_gate(const Feature& number, const Slot* histogram, int side, int coarse_gate,
                      float cost, int direction);

}  // namespace distboost::trees
