// Finds a first split that pays only through the splits below it.
//
// Where two numbers act only together, as on a map, no single split gains anything. So pairs are
// screened on a coarse grid, by the contrast of four quadrants (Lou et al., 2013).
#pragma once

#include <vector>

#include "base/row_ranges.hpp"
#include "trees/feature_stats.hpp"
#include "trees/search.hpp"

namespace distboost::trees {

struct Opening {
  float gain = kNoMerit;  // Of the contrast.
  int place = 0;          // In the sample.
  int cut = 0;            // Between this stratum of the feature and the next.
};

class LookAhead {
 public:
  // Among the sample's most used numbers.
  LookAhead(const std::vector<Feature>& features, const FeatureSample& sample);

  // The number of sums.
  Index width() const;
  // `score` and `curvature` start at the tile's first row.
  void count(const RowRange& tile, const float* score, const float* curvature, float* sums) const;
  Opening best(const float* sums) const;

 private:
  std::vector<int> places_;
  std::vector<const Feature*> numbers_;
};

}  // namespace distboost::trees
