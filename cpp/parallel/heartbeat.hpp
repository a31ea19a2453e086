// How long work in the core reports progress and learns that it should stop.
#pragma once

#include <chrono>
#include <functional>

#include "math/view.hpp"

namespace distboost {

class Heartbeat {
 public:
  // `listener` gets the steps done since its last call, and stops the work by throwing.
  explicit Heartbeat(std::function<void(Index)> listener) : listener_(std::move(listener)) {}

  // Cheap enough for any loop. Call it from the thread that entered the core.
  void beat(Index steps = 0) {
    steps_ += steps;
    if (Clock::now() >= due_) flush();
  }

  void flush() {
    listener_(steps_);
    steps_ = 0;
    due_ = Clock::now() + kInterval;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval{50};

  std::function<void(Index)> listener_;
  Index steps_ = 0;
  Clock::time_point due_ = Clock::now() + kInterval;
};

}  // namespace distboost
