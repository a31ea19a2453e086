// The one exit of sums over rows. It fixes the order of the additions, so the thread count changes
// no bit. Where the rows lie in parts, each part sums in this way; see fit/parts.hpp.
#pragma once

#include <algorithm>

#include "base/aligned.hpp"
#include "base/thread_pool.hpp"

namespace distboost {

// Holds scratch space, so tasks that run side by side each need their own.
template <class T>
class BasicReducer {
 public:
  explicit BasicReducer(ThreadPool& pool) : pool_(&pool) {}

  ThreadPool& pool() const { return *pool_; }

  // Writes `width` totals over `count` blocks of rows. `task(block, thread, part)` adds one block
  // to `part`, which starts at zero, in about `nanoseconds`.
  template <class Task>
  void sum(Index count, double nanoseconds, T* totals, Index width, const Task& task) {
    // Whole cache lines, so that threads share none. Wide sums go in waves, to bound the memory.
    const Index stride = (width / 16 + 1) * 16;
    const Index wave = (kMostValues / (stride * pool_->size()) + 1) * pool_->size();
    parts_.resize(std::max<Index>(parts_.size(), std::min(count, wave) * stride));
    if (count == 0) std::fill_n(totals, width, 0);
    for_each_range(count, wave, [&](Index first, Index blocks) {
      pool_->for_each(blocks, nanoseconds, [&](Index i, int thread) {
        T* part = first + i == 0 ? totals : &parts_[i * stride];
        std::fill_n(part, width, 0);
        task(first + i, thread, part);
      });
      pool_->for_each(block_count(width, kSlice), 0.2 * kSlice * (blocks - 1),
                      [&](Index slice, int) {
                        const Index end = std::min(width, (slice + 1) * kSlice);
                        for (Index i = first == 0; i < blocks; ++i) {
                          for (Index j = slice * kSlice; j < end; ++j)
                            totals[j] += parts_[i * stride + j];
                        }
                      });
    });
  }

  // For a sum that is itself one task of many: `task(first, count)` adds each block of
  // `block_rows` straight to `totals`, in order and on this thread.
  template <class Task>
  static void sum_serially(Index rows, Index block_rows, T* totals, Index width, const Task& task) {
    std::fill_n(totals, width, 0);
    for_each_range(rows, block_rows, task);
  }

 private:
  static constexpr Index kMostValues = 1 << 20;
  static constexpr Index kSlice = 1024;  // The totals that one task adds up.

  ThreadPool* pool_;
  Aligned<T> parts_;
};

using Reducer = BasicReducer<double>;

}  // namespace distboost
