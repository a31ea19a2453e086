// Threads whose work stops soon after the caller is interrupted, however long a round is.
#pragma once

#include <atomic>
#include <exception>
#include <thread>

#include "parallel/heartbeat.hpp"
#include "parallel/thread_pool.hpp"

namespace distboost::trees {

// Only the thread that entered the core can learn of an interrupt, so it tells the others.
class Alarm {
 public:
  explicit Alarm(Heartbeat heartbeat) : heartbeat_(std::move(heartbeat)) {}

  void check() {
    if (has_rung_.load(std::memory_order_acquire)) std::rethrow_exception(cause_);
    if (std::this_thread::get_id() != owner_) return;
    try {
      heartbeat_.beat();
    } catch (...) {
      cause_ = std::current_exception();
      has_rung_.store(true, std::memory_order_release);
      throw;
    }
  }

 private:
  Heartbeat heartbeat_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::exception_ptr cause_;
  std::atomic<bool> has_rung_{false};
};

class Crew {
 public:
  Crew(int threads, Alarm& alarm) : pool_(threads), alarm_(alarm) {}

  int size() const { return pool_.size(); }
  // For the work inside a task, which stays on that task's thread.
  Crew alone() const { return {1, alarm_}; }

  // As ThreadPool::for_each.
  template <class Task>
  void for_each(Index count, double nanoseconds, const Task& task) {
    // Reading the clock would slow the shortest tasks.
    const Index mask = nanoseconds < 10'000 ? 15 : 0;
    pool_.for_each(count, nanoseconds, [&](Index index, int thread) {
      if ((index & mask) == 0) alarm_.check();
      task(index, thread);
    });
  }

 private:
  ThreadPool pool_;
  Alarm& alarm_;
};

}  // namespace distboost::trees
