// Working columns for one call, whose number is known only at run time. They start undefined.
#pragma once

#include <memory>
#include <vector>

#include "base/view.hpp"

namespace distboost {

class Scratch {
 public:
  View take(Index rows, Index columns) {
    const Index size = rows * columns;
    if (size > left_ || !free_) {
      left_ = std::max(size, kChunk);
      chunks_.emplace_back(free_ = new double[left_]);
    }
    const View view{free_, rows, columns, rows};
    free_ += size, left_ -= size;
    return view;
  }

  // Absent where `like` is.
  View take_like(View like, Index rows) { return like ? take(rows, like.cols) : View{}; }

 private:
  // A block's usual needs in one allocation, and small enough to come from the thread's own heap.
  static constexpr Index kChunk = 32 * kBlockRows;

  std::vector<std::unique_ptr<double[]>> chunks_;
  double* free_ = nullptr;
  Index left_ = 0;
};

}  // namespace distboost
