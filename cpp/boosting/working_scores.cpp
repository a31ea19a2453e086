#include "boosting/working_scores.hpp"

#include "math/weighted.hpp"

namespace distboost {

using simd::Pack;

WorkingScores::WorkingScores(const FitState& state, bool centred, ScoreForm form, ThreadPool& pool)
    : state_(state),
      centred_(centred),
      pool_(pool),
      tile_count_((state.rows() + kTileRows - 1) / kTileRows),
      inverse_weights_(state.rows()),
      values_(state.rows(), state.parameters()),
      squares_by_tile_(tile_count_ * state.parameters()),
      lengths_(state.parameters()) {
  std::transform(state.weights(), state.weights() + state.rows(), inverse_weights_.begin(),
                 [](double weight) { return weight > 0 ? 1 / weight : 0; });
  const Index rows = padded_rows(state.rows());
  if (form >= ScoreForm::kRounded) rounded_.resize(rows * state.parameters());
  if (form >= ScoreForm::kInterleaved) {
    interleaved_.resize(rows * kInterleaved * (1 + (state.parameters() - 1) / kInterleaved));
  }
  for (int k = 0; k < state.parameters(); ++k) {
    for (Index first = 0; first < state.rows(); first += kTileRows) {
      ScoreTile tile{first, std::min(kTileRows, state.rows() - first), values_.col(k) + first};
      if (!rounded_.empty()) tile.rounded = &rounded_[k * rows + first];
      if (!interleaved_.empty()) {
        tile.interleaved = &interleaved_[(k / kInterleaved * rows + first) * kInterleaved];
        tile.lane = k % kInterleaved;
      }
      tiles_.push_back(tile);
    }
  }
}

void WorkingScores::refresh(const std::vector<int>& parameters) {
  pool_.for_each(tile_count_, 1.0 * kTileRows * parameters.size(), [&](Index index, int) {
    for (const int k : parameters)
      squares_by_tile_[k * tile_count_ + index] = refresh_tile(k, index);
  });
  for (const int k : parameters) {
    Lengths squares;
    for (Index index = 0; index < tile_count_; ++index) {
      const Lengths& tile = squares_by_tile_[k * tile_count_ + index];
      squares.scores += tile.scores;
      squares.drift += tile.drift;
      squares.rounding += tile.rounding;
    }
    lengths_[k] = {std::sqrt(squares.scores), std::sqrt(squares.drift),
                   std::sqrt(squares.rounding)};
  }
}

WorkingScores::Lengths WorkingScores::refresh_tile(int parameter, Index index) {
  ScoreTile& tile = tiles_[parameter * tile_count_ + index];
  const double* scores = state_.score().col(parameter) + tile.first;
  const double* weights = state_.weights() + tile.first;
  const double* inverse_weights = inverse_weights_.data() + tile.first;
  double* values = values_.col(parameter) + tile.first;
  const double mean = centred_ ? state_.totals().score[parameter] / state_.total_weight() : 0;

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
  const bool can_round = !rounded_.empty() && std::isfinite(tile.total);
  return {sum(squares), sum(drift), can_round ? round_tile(tile, largest_lane(largest)) : 0};
}

// Returns the squared weighted length of the error.
double WorkingScores::round_tile(ScoreTile& tile, double largest) {
  const double unit = std::max(largest, 1e-300) / kRoundedLimit, per_unit = 1 / unit;
  const double* inverse_weights = inverse_weights_.data() + tile.first;
  double whole[kTileRows];
  Pack total = 0.0, error = 0.0;
  simd::for_each_pack(tile.rows, [&](auto at) {
    const Pack value = at.valid(at.load(tile.values));
    const Pack multiple = nearest_whole(value * per_unit);
    total += multiple;
    error += square(multiple * unit - value) * at.load(inverse_weights);
    at.store(whole, multiple);
  });
  for (Index i = 0, rows = tile.rows; i < rows; ++i) tile.rounded[i] = static_cast<int>(whole[i]);
  for (Index i = 0, rows = tile.interleaved ? tile.rows : 0; i < rows; ++i) {
    tile.interleaved[i * kInterleaved + tile.lane] = tile.rounded[i];
  }
  tile.unit = unit;
  tile.rounded_total = sum(total) * unit;
  return sum(error);
}

}  // namespace distboost
