// Ranks the gates that a search may start from, at every node, on histograms of the rows.
#pragma once

#include <cstdint>

#include "fit/adaptive/newton.hpp"

namespace distboost::adaptive {

// The values of a gate's weighted sum, in narrow bins of which none is empty.
struct Direction {
  Direction() = default;
  Direction(Gate gate, const Inputs& inputs, Index rows);

  Gate gate;
  std::vector<std::uint8_t> bins;  // Of each row.
  std::vector<float> centres;      // Of each start.
  std::vector<float> shares;       // By start, then bin: the share behind the gate, less a half.
};

class Starts {
 public:
  // It looks at the first `rows` rows.
  Starts(const Inputs& inputs, Index rows, ThreadPool& pool);

  // At most `count` splits, the best first. Each is on one of the `usable` inputs, or on a diagonal
  // of the pair whose product follows the scores most.
  std::vector<Split> best(const Tree& tree, const RowValues& at, const std::vector<int>& usable,
                          Index count);

 private:
  struct Histogram;
  struct Ranked {
    double gain;
    int node, start;
    const Direction* direction;
  };

  std::pair<int, int> best_pair(const Column& scores, const std::vector<int>& usable) const;
  void tabulate(const Tree& tree, const RowValues& at, Index groups);
  void accumulate(const Direction* const* directions, int count, Index group, Histogram* out) const;
  void rank(const Direction& direction, const Histogram& own, Index group, Index nodes,
            Ranked* out) const;

  const Inputs& inputs_;
  Index rows_;
  ThreadPool& pool_;
  std::vector<Direction> axes_;  // By input, and made when first used.
  // By group of nodes, then row: their scores, and then their curvatures.
  Column moments_;
};

}  // namespace distboost::adaptive
