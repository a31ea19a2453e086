// A feature as training reads it: shuffled, in single precision, and binned.
#pragma once

#include <cstdint>
#include <vector>

#include "trees/forest.hpp"

namespace distboost::trees {

// A number has at most this many bins, and one more for missing values.
inline constexpr int kMostBins = 255;
// Features are compared on this many groups of bins and this many gates.
inline constexpr int kCells = 32;
inline constexpr int kCoarseGates = 64;
// Pairs of numbers are compared on this many groups of bins, with about equal shares of the rows.
inline constexpr int kStrata = 8;

// Gates from nearly linear to a step, whose best is the start of a finer search.
struct CoarseGates {
  std::vector<int> cell_ends;  // One past each cell's last bin.
  std::vector<float> shares;   // For each cell, its mean share under each gate.
  float centres[kCoarseGates];
  float widths[kCoarseGates];
  float sharpness[kCoarseGates];
};

// The log of how many distinct gates are as sharp as one that has a `transition` share of the
// rows on its slope. The best of many fits noise better, and is penalised for it.
float sharpness(float transition, Index bins);

class Feature {
 public:
  // Row i is row `order[i]` of the column. The first `training` rows place the bins.
  Feature(const Column& column, const Index* order, Index rows, Index training);
  Feature() = default;

  bool is_factor() const { return standard_.empty(); }
  // The length of its histogram. A number's last slot is for missing values.
  Index slots() const { return slots_; }
  // Each row's slot: bytes where the slots allow it, else null, and then `wide_slots` has them.
  const std::uint8_t* byte_slots() const { return bytes_.empty() ? nullptr : bytes_.data(); }
  const std::int32_t* wide_slots() const { return wide_.data(); }

  // Numbers only, on the standard scale.
  const float* values() const { return standard_.data(); }
  const std::vector<float>& bin_values() const { return bin_values_; }
  const CoarseGates& coarse() const { return coarse_; }
  // That of a missing value is kStrata.
  int stratum(Index row) const { return strata_[bytes_[row]]; }
  // The centre and the width of a soft gate after a stratum.
  std::pair<float, float> gate_after(int stratum) const;
  // The distance between the bins around a value.
  float spacing(float value) const;

  void to_original_scale(double& centre, double& width) const;

 private:
  void read_levels(const Column& column, const Index* order, Index rows);
  std::vector<float> standardise(const Column& column, const Index* order, Index rows,
                                 Index training);
  std::vector<float> place_bins(const std::vector<float>& sample);
  void tabulate_gates(const std::vector<float>& sample, const std::vector<float>& masses);

  Index slots_ = 0;
  double origin_ = 0;
  double unit_ = 1;
  std::vector<float> standard_;
  std::vector<std::uint8_t> bytes_;
  std::vector<std::int32_t> wide_;
  std::vector<float> bin_values_;
  CoarseGates coarse_;
  std::vector<std::uint8_t> strata_;  // For each slot.
};

// The share that goes right for each of `count` rows, under a gate on the standard scale.
void open_gate(const Gate& gate, const std::vector<Feature>& features, Index first, Index count,
               float* shares);
void to_original_scale(Gate& gate, const std::vector<Feature>& features);

}  // namespace distboost::trees
