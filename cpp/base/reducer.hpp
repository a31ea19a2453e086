// The one exit of sums over rows. It fixes the order of the additions, so the thread count changes
// no bit. A fit whose rows lie in several processes would add up their totals here.
#pragma once

#include <algorithm>

#include "base/aligned.hpp"
#include "base/thread_pool.hpp"

namespace distboost {

// Holds scratch space, so tasks that run side by side each need their own.
class Reducer {
 public:
  explicit Reducer(ThreadPool& pool) : pool_(pool) {}

  // Writes `width` totals over `count` blocks of rows. `task(block, thread, part)` adds one block
  // to `part`, which starts at zero, in about `nanoseconds`.
  template <class Task>
  void sum(Index count, double nanoseconds, double* totals, Index width, const Task& task) {
    // Whole cache lines, so that threads share none. Wide sums go in waves, to bound the memory.
    const Index stride = std::max<Index>(width + 7, 8) / 8 * 8;
    const Index wave = std::max<Index>(kMostValues / stride, pool_.size());
    std::fill_n(totals, width, 0.0);
    for_each_range(count, wave, [&](Index first, Index blocks) {
      parts_.assign(blocks * stride, 0.0);
      pool_.for_each(blocks, nanoseconds,
                     [&](Index i, int thread) { task(first + i, thread, &parts_[i * stride]); });
      for (Index i = 0; i < blocks; ++i) {
        for (Index j = 0; j < width; ++j) totals[j] += parts_[i * stride + j];
      }
    });
  }

  // For a sum that is itself one task of many: `task(first, count)` adds each block of
  // `block_rows` straight to `totals`, in order and on this thread.
  template <class Task>
  static void sum_serially(Index rows, Index block_rows, double* totals, Index width,
                           const Task& task) {
    std::fill_n(totals, width, 0.0);
    for_each_range(rows, block_rows, task);
  }

 private:
  static constexpr Index kMostValues = 1 << 18;

  ThreadPool& pool_;
  Aligned<double> parts_;
};

}  // namespace distboost
