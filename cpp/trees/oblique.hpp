// Tilts a gate towards further numbers, by Gauss-Newton steps on the rows of its leaf.
#pragma once

#include <vector>

#include "base/row_ranges.hpp"
#include "trees/search.hpp"

namespace distboost::trees {

// A number that a gate may take in, and the gain that it must bring.
struct Partner {
  int feature;
  float cost;
};

// A value for each batch row.
struct LeafRows {
  const float *score, *curvature, *path;
};

class ObliqueSearch {
 public:
  explicit ObliqueSearch(const std::vector<Feature>& features) : features_(features) {}

  // Returns whether any partner paid its cost. The tilts' risk reductions are gains, which the
  // split's gain includes.
  bool tilt(Candidate& split, const RowRanges& batch, LeafRows leaf,
            const std::vector<Partner>& partners);

 private:
  using Values = std::vector<float>;

  void gather(const Gate& gate, const RowRanges& batch, LeafRows leaf,
              const std::vector<Partner>& partners);
  Candidate assess(const float* logit);
  Values select(const Candidate& fit, const Values& costs, Values& gains);
  float* input(Index k) { return inputs_.data() + k * count_; }

  const std::vector<Feature>& features_;
  std::vector<Index> rows_;
  Index count_ = 0;
  // For the gathered rows: g P, h P^2, and the shares under the gate last assessed.
  Values score_, curvature_, shares_;
  // The columns of the constant, of the gate's own logit, then of each partner less its mean.
  Values inputs_, means_;
  Values room_;
};

}  // namespace distboost::trees
