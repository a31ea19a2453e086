#include "base/reducer.hpp"

namespace distboost {
namespace {

constexpr Index kMostPartValues = 1 << 20;
constexpr Index kSlice = 1024;  // The totals that one task adds up.

}  // namespace

template <class T>
void BasicReducer<T>::sum(Index count, double nanoseconds, T* totals, Index width,
                          FunctionRef<void(Index, int, T*)> task) {
  // Whole cache lines, so that threads share none. Wide sums go in waves, to bound the memory.
  const Index stride = (width / 16 + 1) * 16;
  const Index wave = (kMostPartValues / (stride * pool_->size()) + 1) * pool_->size();
  parts_.resize(std::max<Index>(parts_.size(), std::min(count, wave) * stride));
  if (count == 0) std::fill_n(totals, width, 0);
  for_each_range(count, wave, [&](Index first, Index blocks) {
    pool_->for_each(blocks, nanoseconds, [&](Index i, int thread) {
      T* part = first + i == 0 ? totals : &parts_[i * stride];
      std::fill_n(part, width, 0);
      task(first + i, thread, part);
    });
    pool_->for_each(block_count(width, kSlice), 0.2 * kSlice * (blocks - 1), [&](Index slice, int) {
      const Index end = std::min(width, (slice + 1) * kSlice);
      for (Index i = first == 0; i < blocks; ++i) {
        for (Index j = slice * kSlice; j < end; ++j) totals[j] += parts_[i * stride + j];
      }
    });
  });
}

template class BasicReducer<double>;
template class BasicReducer<float>;

}  // namespace distboost
