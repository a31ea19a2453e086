// Batches as runs of neighbouring rows. The rows are shuffled once, so a run is a random sample.
#pragma once

#include <algorithm>
#include <vector>

#include "math/view.hpp"

namespace distboost::trees {

// `count` rows from `first`, which lie at `offset` in arrays that have a place per batch row.
struct Run {
  Index first;
  Index count;
  Index offset;
};

using Runs = std::vector<Run>;

inline Index row_count(const Runs& runs) {
  return runs.empty() ? 0 : runs.back().offset + runs.back().count;
}

// The same rows in runs of at most `longest`.
inline Runs cut(const Runs& runs, Index longest) {
  Runs pieces;
  for (const Run& run : runs) {
    for (Index done = 0; done < run.count; done += longest) {
      pieces.push_back({run.first + done, std::min(longest, run.count - done), run.offset + done});
    }
  }
  return pieces;
}

// The `size` rows from `first` on, out of `period` rows that are read as a circle.
struct Arc {
  Index first;
  Index size;
  Index period;

  // `count` of its rows from `position` on, starting over at its end.
  Runs window(Index position, Index count) const {
    Runs runs;
    for (Index done = 0; done < count; done += runs.back().count) {
      const Index place = (position + done) % size, row = (first + place) % period;
      runs.push_back({row, std::min({count - done, size - place, period - row}), done});
    }
    return runs;
  }
};

}  // namespace distboost::trees
