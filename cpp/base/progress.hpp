// How long work in the core reports progress and learns that it should stop.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <thread>
#include <utility>

#include "base/view.hpp"

namespace distboost {

class Progress {
 public:
  // `listener` gets the steps done since its last call, and stops the work by throwing.
  explicit Progress(std::function<void(Index)> listener) : listener_(std::move(listener)) {}

  // Only the thread that entered the core can learn of an interrupt, so it tells the others.
  void poll() {
    if (is_cancelled_.load(std::memory_order_acquire)) std::rethrow_exception(cause_);
    if (std::this_thread::get_id() == owner_ && Clock::now() >= next_report_) flush();
  }

  // These two are for the thread that entered the core.
  void advance() {
    ++steps_;
    poll();
  }
  void flush() {
    try {
      listener_(std::exchange(steps_, 0));
    } catch (...) {
      cause_ = std::current_exception();
      is_cancelled_.store(true, std::memory_order_release);
      throw;
    }
    next_report_ = Clock::now() + kInterval;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval{50};

  std::function<void(Index)> listener_;
  Index steps_ = 0;
  Clock::time_point next_report_ = Clock::now() + kInterval;
  std::thread::id owner_ = std::this_thread::get_id();
  std::exception_ptr cause_;
  std::atomic<bool> is_cancelled_{false};
};

}  // namespace distboost
