// Threads that live for one call into the core. OpenMP's would hang a forked child.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/function_ref.hpp"
#include "base/progress.hpp"

namespace distboost {

class ThreadPool {
 public:
  using Task = FunctionRef<void(Index, int)>;

  // `threads` includes the calling thread. Work stops soon after `progress` is interrupted.
  ThreadPool(int threads, Progress& progress);
  ~ThreadPool();

  int size() const { return static_cast<int>(shares_.size()); }
  Progress& progress() const { return progress_; }

  // Calls `task(index, thread)` for each index below `count`, and rethrows what a task throws.
  // `nanoseconds` estimates one task; too little work in all stays on the calling thread.
  // Which thread gets a task varies, so `thread` may pick scratch space but never a partial sum.
  void for_each(Index count, double nanoseconds, Task task);

 private:
  // A thread starts on the same indices every time, which keeps their rows in its cache.
  struct alignas(64) Share {
    std::atomic<Index> next{0};
    Index end = 0;
  };

  void share(Index count, Task task);
  void serve(int thread);
  void drain(int thread);

  Progress& progress_;
  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  const Task* task_ = nullptr;
  std::exception_ptr error_;
  // Odd while a job is open to workers.
  alignas(64) std::atomic<std::uint64_t> job_{0};
  alignas(64) std::atomic<int> working_{0};
  std::atomic<int> sleeping_{0};
  std::atomic<bool> closing_{false};
  std::mutex mutex_;
  std::condition_variable wake_;
};

}  // namespace distboost
