#include "base/thread_pool.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace distboost {
namespace {

// Jobs follow each other within microseconds, and waking a sleeper takes longer than that.
constexpr std::chrono::microseconds kSpinTime{200};
constexpr double kLeastSharedNanoseconds = 40'000;

}  // namespace

ThreadPool::ThreadPool(int threads, Progress& progress)
    : progress_(progress), shares_(std::max(threads, 1)) {}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  wake_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::for_each(Index count, double nanoseconds, Task task) {
  // Reading the clock would slow the shortest tasks.
  const Index mask = nanoseconds < 10'000 ? 15 : 0;
  const auto polled = [&](Index index, int thread) {
    if ((index & mask) == mask) progress_.poll();
    task(index, thread);
  };
  if (size() > 1 && count > 1 && count * nanoseconds >= kLeastSharedNanoseconds) {
    return share(count, polled);
  }
  for (Index index = 0; index < count; ++index) polled(index, 0);
}

void ThreadPool::share(Index count, Task task) {
  while (static_cast<int>(workers_.size()) + 1 < size()) {
    workers_.emplace_back(&ThreadPool::serve, this, static_cast<int>(workers_.size()) + 1);
  }
  task_ = &task;
  for (int thread = 0; thread < size(); ++thread) {
    shares_[thread].next = count * thread / size();
    shares_[thread].end = count * (thread + 1) / size();
  }
  ++job_;
  if (sleeping_ > 0) {
    const std::lock_guard lock(mutex_);
    wake_.notify_all();
  }
  drain(0);
  // Only workers that joined are waited for, so a busy machine costs no more than one thread.
  ++job_;
  while (working_ > 0) std::this_thread::yield();
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void ThreadPool::serve(int thread) {
  std::uint64_t served = 0;
  const auto has_work = [&] {
    const std::uint64_t job = job_;
    return closing_ || (job % 2 == 1 && job != served);
  };
  while (!closing_) {
    const auto spin_end = std::chrono::steady_clock::now() + kSpinTime;
    while (!has_work() && std::chrono::steady_clock::now() < spin_end) std::this_thread::yield();
    if (!has_work()) {
      std::unique_lock lock(mutex_);
      ++sleeping_;
      wake_.wait(lock, has_work);
      --sleeping_;
    }
    ++working_;
    served = job_;
    if (served % 2 == 1) drain(thread);
    --working_;
  }
}

void ThreadPool::drain(int thread) {
  try {
    for (int offset = 0; offset < size(); ++offset) {
      Share& share = shares_[(thread + offset) % size()];
      for (Index index; (index = share.next++) < share.end;) (*task_)(index, thread);
    }
  } catch (...) {
    const std::lock_guard lock(mutex_);
    if (!error_) error_ = std::current_exception();
  }
}

}  // namespace distboost
