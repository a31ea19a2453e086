#include "trees/look_ahead.hpp"

#include <algorithm>

namespace distboost::trees {
namespace {

constexpr std::size_t kMostNumbers = 6;
// The last stratum holds the missing values.
constexpr int kSide = kStrata + 1;
// A quadrant with less curvature than this many rows have shows no effect.
constexpr float kLeastQuadrant = 2;

using Cell = Eigen::Array2f;  // The sums of scores and of curvatures.

// The best cut of each of two numbers, with the gain of its contrast.
struct Cuts {
  float gain = kNoMerit;
  int first = 0, second = 0;
};

Cuts best_cuts(const Cell* cells) {
  Cell below[kStrata][kStrata];
  for (int a = 0; a < kStrata; ++a) {
    Cell row = Cell::Zero();
    for (int b = 0; b < kStrata; ++b) {
      row += cells[a * kSide + b];
      below[a][b] = a > 0 ? Cell(row + below[a - 1][b]) : row;
    }
  }
  constexpr int kLast = kStrata - 1;
  Cuts best;
  for (int a = 0; a < kLast; ++a) {
    for (int b = 0; b < kLast; ++b) {
      const Cell both = below[a][b], first = below[a][kLast] - both,
                 second = below[kLast][b] - both;
      const Cell neither = below[kLast][kLast] - both - first - second;
      const Eigen::Array4f signed_scores(both[0], -first[0], -second[0], neither[0]);
      const Eigen::Array4f masses(both[1], first[1], second[1], neither[1]);
      if (!(masses.minCoeff() > kLeastQuadrant)) continue;
      const Eigen::Array4f variances = masses.inverse();
      const float contrast = (signed_scores * variances).sum();
      const float gain = contrast * contrast / (2 * variances.sum());
      if (gain > best.gain) best = {gain, a, b};
    }
  }
  return best;
}

}  // namespace

LookAhead::LookAhead(const std::vector<Feature>& features, const FeatureSample& sample) {
  for (int place = 0; place < static_cast<int>(sample.size()); ++place) {
    const bool is_number = !features[sample[place].feature].coarse().cell_ends.empty();
    if (is_number && sample[place].direction == 0) places_.push_back(place);
  }
  std::stable_sort(places_.begin(), places_.end(),
                   [&](int a, int b) { return sample[a].prior_cost < sample[b].prior_cost; });
  places_.resize(std::min(places_.size(), kMostNumbers));
  for (const int place : places_) numbers_.push_back(&features[sample[place].feature]);
}

Index LookAhead::width() const {
  const Index count = static_cast<Index>(numbers_.size());
  return count * (count - 1) * kSide * kSide;
}

void LookAhead::count(const RowRange& tile, const float* score, const float* curvature,
                      float* sums) const {
  const std::size_t count = numbers_.size();
  for (Index i = 0; i < tile.count; ++i) {
    const Cell value(score[i], curvature[i]);
    int strata[kMostNumbers];
    Cell* cells = reinterpret_cast<Cell*>(sums);
    for (std::size_t a = 0; a < count; ++a) {
      strata[a] = numbers_[a]->stratum(tile.first + i);
      for (std::size_t b = 0; b < a; ++b, cells += kSide * kSide) {
        cells[strata[a] * kSide + strata[b]] += value;
      }
    }
  }
}

Opening LookAhead::best(const float* sums) const {
  const Cell* cells = reinterpret_cast<const Cell*>(sums);
  Opening best;
  for (std::size_t a = 0; a < numbers_.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b, cells += kSide * kSide) {
      const Cuts cuts = best_cuts(cells);
      if (cuts.gain > best.gain) best = {cuts.gain, places_[b], cuts.second};
    }
  }
  return best;
}

}  // namespace distboost::trees
