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
  void sum(Index count, double nanoseconds, T* totals, Index width,
           FunctionRef<void(Index, int, T*)> task);

  // For a sum that is itself one task of many: `task(first, count)` adds each block of
  // `block_rows` straight to `totals`, in order and on this thread.
  template <class Task>
  static void sum_serially(Index rows, Index block_rows, T* totals, Index width, const Task& task) {
    std::fill_n(totals, width, 0);
    for_each_range(rows, block_rows, task);
  }

 private:
  ThreadPool* pool_;
  Aligned<T> parts_;
};

using Reducer = BasicReducer<double>;

}  // namespace distboost
