// Threads that live for one call into the core. OpenMP's would hang a forked child.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/progress.hpp"

namespace distboost {

class ThreadPool {
 public:
  // `threads` includes the calling thread. Work stops soon after `progress` is interrupted.
  ThreadPool(int threads, Progress& progress);
  ~ThreadPool();

  int size() const { return static_cast<int>(shares_.size()); }
  Progress& progress() const { return progress_; }

  // Calls `task(index, thread)` for each index below `count`, and rethrows what a task throws.
  // `nanoseconds` estimates one task; too little work in all stays on the calling thread.
  // Which thread gets a task varies, so `thread` may pick scratch space but never a partial sum.
  template <class Task>
  void for_each(Index count, double nanoseconds, const Task& task) {
    // Reading the clock would slow the shortest tasks.
    const Index mask = nanoseconds < 10'000 ? 15 : 0;
    const auto polled = [&](Index index, int thread) {
      if ((index & mask) == mask) progress_.poll();
      task(index, thread);
    };
    if (size() == 1 || count < 2 || count * nanoseconds < kLeastSharedNanoseconds) {
      for (Index index = 0; index < count; ++index) polled(index, 0);
      return;
    }
    share(count, &polled, [](const void* erased, Index index, int thread) {
      (*static_cast<decltype(&polled)>(erased))(index, thread);
    });
  }

 private:
  using Call = void (*)(const void*, Index, int);
  static constexpr double kLeastSharedNanoseconds = 40'000;

  // A thread starts on the same indices every time, which keeps their rows in its cache.
  struct alignas(64) Share {
    std::atomic<Index> next{0};
    Index end = 0;
  };

  void share(Index count, const void* task, Call call);
  void serve(int thread);
  void drain(int thread);

  Progress& progress_;
  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  const void* task_ = nullptr;
  Call call_ = nullptr;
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
