// Grows one soft tree, best leaf first, on the scores and curvatures of a batch.
#pragma once

#include <vector>

#include "base/reducer.hpp"
#include "base/row_ranges.hpp"
#include "trees/feature_stats.hpp"
#include "trees/oblique.hpp"
#include "trees/search.hpp"

namespace distboost::trees {

struct GrownTree {
  Tree tree;            // Its values are the whole Newton step, and its risk reductions are gains.
  double constant = 0;  // The Newton step of a tree with no split,
  double constant_gain = 0;  // and its gain.
  float root_evidence = 0;   // That of the first split.
};

class Grower {
 public:
  Grower(const std::vector<Feature>& features, ThreadPool& pool)
      : features_(features), pool_(pool) {}

  // `score` and `curvature` have a weighted value per batch row.
  GrownTree grow(const RowRanges& batch, const double* score, const double* curvature,
                 const FeatureSample& sample, int most_splits, const SplitPenalty& penalty);

  // Adds the tree last grown, with these leaf values, to `out` for the batch rows of a range.
  void add_fitted(const std::vector<double>& values, const RowRange& range, double* out) const;

 private:
  // Rows whose sums are taken together, whichever thread takes them.
  struct Chunk {
    RowRanges tiles;
    std::vector<std::uint16_t> entry_rows;
    std::vector<Slot> entry_values;
  };

  void lay_out(const RowRanges& batch, int most_splits);
  template <class T, class Task>
  void sum_chunks(BasicReducer<T>& reducer, double row_nanoseconds, T* totals, Index width,
                  const Task& task);
  double load(const double* score, const double* curvature, GrownTree& grown);
  void divide(const RowRange& tile, int leaf, int new_leaf, const Candidate& split);
  void count(const RowRange& tile, int left, int right, Chunk& chunk, Slot* histograms) const;
  void search(int left, int right, float cost);
  void look_ahead(float cost);
  bool tilt(Candidate& split, const RowRanges& batch, int leaf, const SplitPenalty& penalty);
  void constrain(Tree& tree) const;
  int direction(const Gate& gate) const;
  std::vector<double> refit(const Tree& tree, const std::vector<Candidate>& chosen);

  const std::vector<Feature>& features_;
  ThreadPool& pool_;
  Reducer reducer_{pool_};
  BasicReducer<float> histogram_reducer_{pool_};
  Index rows_ = 0;
  FeatureSample sample_;
  std::vector<Index> histogram_starts_;  // For each sampled feature, and the end.
  std::vector<int> narrow_, wide_;       // Places in the sample, by the type of their slots.
  std::vector<Chunk> chunks_;
  std::vector<Slot> histograms_;
  Aligned<float> score_, residual_, curvature_, room_;
  MatrixView<float> paths_;       // For each leaf, each row's probability of reaching it.
  MatrixView<float> directions_;  // The constant, then what each split adds.
  ObliqueSearch oblique_{features_};
  std::vector<Candidate> candidates_;  // The best split of each leaf.
};

// Adds a tree whose gates are on the standard scale to `eta`, which has a place per row.
void add_tree(const Tree& tree, const std::vector<Feature>& features, Index rows, double* eta,
              ThreadPool& pool);

}  // namespace distboost::trees
