// Batches as ranges of neighbouring rows. Trees shuffle the rows once, so a range is a random
// sample.
#pragma once

#include <algorithm>
#include <vector>

#include "base/view.hpp"

namespace distboost {

// `count` rows from `first`, which lie at `offset` in arrays that have a place per batch row.
struct RowRange {
  Index first;
  Index count;
  Index offset;

  template <class T>
  MatrixView<T> of(MatrixView<T> all_rows) const {
    return all_rows.middle_rows(first, count);
  }
};

using RowRanges = std::vector<RowRange>;

inline Index row_count(const RowRanges& ranges) {
  return ranges.empty() ? 0 : ranges.back().offset + ranges.back().count;
}

// The same rows in ranges of at most `longest`.
inline RowRanges cut(const RowRanges& ranges, Index longest) {
  RowRanges pieces;
  for (const RowRange& range : ranges) {
    for_each_range(range.count, longest, [&](Index done, Index count) {
      pieces.push_back({range.first + done, count, range.offset + done});
    });
  }
  return pieces;
}

// The `size` rows from `first` on, out of `period` rows that are read as a circle.
struct CircularRange {
  Index first;
  Index size;
  Index period;

  // `count` of its rows from `position` on, starting over at its end.
  RowRanges window(Index position, Index count) const {
    RowRanges ranges;
    for (Index done = 0; done < count; done += ranges.back().count) {
      const Index place = (position + done) % size, row = (first + place) % period;
      ranges.push_back({row, std::min({count - done, size - place, period - row}), done});
    }
    return ranges;
  }
};

}  // namespace distboost
