#include "fit/working_scores.hpp"

#include "simd/sums.hpp"

namespace distboost {

using simd::Pack;

WorkingScores::WorkingScores(const FitState& state, bool centred,
                             const std::vector<const Scanner*>& scanners)
    : state_(state),
      centred_(centred),
      reducer_(state.pool()),
      tile_count_(block_count(state.rows(), kTileRows)),
      inverse_weights_(state.rows()),
      values_(state.rows(), state.parameters()),
      lengths_(state.parameters()) {
  std::transform(state.weights().values, state.weights().values + state.rows(),
                 inverse_weights_.begin(),
                 [](double weight) { return weight > 0 ? 1 / weight : 0; });
  const Index rows = padded_rows(state.rows());
  if (!scanners.empty()) rounded_.resize(rows * state.parameters());
  if (std::any_of(scanners.begin(), scanners.end(), std::mem_fn(&Scanner::scans_all_at_once))) {
    interleaved_.resize(rows * kInterleaved * block_count(state.parameters(), kInterleaved));
  }
  for (int k = 0; k < state.parameters(); ++k) {
    for_each_range(state.rows(), kTileRows, [&](Index first, Index count) {
      tiles_.push_back({first, count, values_.col(k) + first});
      if (rounded_.empty()) return;
      const Index place = (k / kInterleaved * rows + first) * kInterleaved;
      rounded_tiles_.push_back({first, count, &rounded_[k * rows + first],
                                interleaved_.empty() ? nullptr : &interleaved_[place],
                                k % kInterleaved});
    });
  }
}

void WorkingScores::refresh(const std::vector<int>& parameters) {
  SmallVector<double, 48> squares(3 * state_.parameters());
  reducer_.sum(tile_count_, 1.0 * kTileRows * parameters.size(), squares.data(), squares.size(),
               [&](Index index, int, double* part) {
                 for (const int k : parameters) refresh_tile(k, index, part + 3 * k);
               });
  for (const int k : parameters) {
    const double* own = &squares[3 * k];
    lengths_[k] = {std::sqrt(own[0]), std::sqrt(own[1]), std::sqrt(own[2])};
  }
}

// Writes the tile's part of the squares of the three Lengths.
void WorkingScores::refresh_tile(int parameter, Index index, double* part) {
  ScoreTile& tile = tiles_[parameter * tile_count_ + index];
  const double* scores = state_.score().col(parameter) + tile.first;
  const double* weights = state_.weights().values + tile.first;
  const double* inverse_weights = inverse_weights_.data() + tile.first;
  double* values = values_.col(parameter) + tile.first;
  const double mean = centred_ ? state_.totals().score[parameter] / state_.weights().total : 0;

  Pack total = 0.0, squares = 0.0, drift = 0.0, largest = 0.0;
  simd::for_each_pack(tile.rows, [&](auto at) {
    const Pack value = weighted(at.valid(at.load(weights)), at.load(scores) - mean);
    const Pack inverse_weight = at.valid(at.load(inverse_weights));
    total += value;
    squares += square(value) * inverse_weight;
    drift += square(value - at.load(values)) * inverse_weight;
    largest = max(largest, abs(value));
    at.store(values, value);
  });
  tile.total = sum(total);
  part[0] = sum(squares);
  part[1] = sum(drift);
  if (rounded_.empty() || !std::isfinite(tile.total)) return;
  part[2] =
      round_tile(values, largest_lane(largest), rounded_tiles_[parameter * tile_count_ + index]);
}

// Returns the squared weighted length of the error.
double WorkingScores::round_tile(const double* values, double largest, RoundedTile& tile) {
  const double unit = std::max(largest, 1e-300) / kRoundedLimit, per_unit = 1 / unit;
  const double* inverse_weights = inverse_weights_.data() + tile.first;
  double whole[kTileRows];
  Pack total = 0.0, error = 0.0;
  simd::for_each_pack(tile.rows, [&](auto at) {
    const Pack value = at.valid(at.load(values));
    const Pack multiple = nearest_whole(value * per_unit);
    total += multiple;
    error += square(multiple * unit - value) * at.load(inverse_weights);
    at.store(whole, multiple);
  });
  for (Index i = 0, rows = tile.rows; i < rows; ++i) tile.values[i] = static_cast<int>(whole[i]);
  for (Index i = 0, rows = tile.interleaved ? tile.rows : 0; i < rows; ++i) {
    tile.interleaved[i * kInterleaved + tile.lane] = tile.values[i];
  }
  tile.unit = unit;
  tile.total = sum(total) * unit;
  return sum(error);
}

}  // namespace distboost
