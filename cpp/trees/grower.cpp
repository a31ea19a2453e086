#include "trees/grower.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <array>
#include <cmath>

namespace distboost::trees {
namespace {

// A tile's values and four histograms fit the first-level cache together.
constexpr Index kTileRows = 1024;
// Each chunk has histograms of its own to clear and add up, so chunks are few and long.
constexpr Index kChunkRows = 8192;
constexpr Index kMostChunks = 16;
// Smaller path probabilities are raised to this, so that products are never subnormal.
constexpr float kLeastPath = 1e-9f;

// Rows that reach a leaf with less probability are left out of its histograms, not of its value.
constexpr float kNegligiblePath = 0.1f;

// Splits are sought on scores cut off at this many times their root mean square, or every outlier
// would get a leaf of its own. Leaf values are fitted to the whole scores.
constexpr float kScoreClip = 3.5f;

using Tile = Eigen::Array<float, Eigen::Dynamic, 1, 0, kTileRows, 1>;

template <class Array>
auto part(Array& array, const RowRange& range) {
  return array.segment(range.offset, range.count);
}

void make_room(std::vector<Eigen::ArrayXf>& columns, std::size_t index, Index rows) {
  if (columns.size() <= index) columns.resize(index + 1);
  columns[index].resize(rows);
}

// The rows of a tile that reach a leaf, and what each adds to its slot. The arrays are not members:
// GCC 12 then addresses one from the other, takes that for a null pointer and drops the loop.
struct Entries {
  Index count;
  const std::uint16_t* rows;
  const Slot* values;
};

// Several features at once, so that rows in one slot do not wait for each other.
template <int kWidth, class Code>
[[gnu::noinline]] void add_entries(const Entries entries,
                                   const std::array<const Code*, kWidth> slots,
                                   const std::array<Slot*, kWidth> histograms) {
  for (Index i = 0; i < entries.count; ++i) {
    const Slot value = entries.values[i];
    const Index row = entries.rows[i];
    for (int j = 0; j < kWidth; ++j) histograms[j][slots[j][row]] += value;
  }
}

}  // namespace

// Calls `task(chunk, tile, part)` for each tile of the batch.
template <class T, class Task>
void Grower::sum_chunks(BasicReducer<T>& reducer, double row_nanoseconds, T* totals, Index width,
                        const Task& task) {
  const Index count = static_cast<Index>(chunks_.size());
  reducer.sum(count, row_nanoseconds * rows_ / count, totals, width, [&](Index i, int, T* part) {
    for (const RowRange& tile : chunks_[i].tiles) task(chunks_[i], tile, part);
  });
}

GrownTree Grower::grow(const RowRanges& batch, const double* score, const double* curvature,
                       const FeatureSample& sample, int most_splits, const SplitPenalty& penalty) {
  sample_ = sample;
  lay_out(batch);
  GrownTree grown;
  const double unit = load(score, curvature, grown);
  Tree& tree = grown.tree;
  tree.values = {grown.constant};
  if (unit == 0 || sample.empty() || most_splits == 0) return grown;

  std::vector<Candidate> chosen;
  candidates_.assign(1, {});
  for (int leaf = 0, new_leaf = 0;; ++new_leaf) {
    const bool is_last = new_leaf == most_splits;
    const auto visit = [&](Chunk& chunk, const RowRange& tile, float* sums) {
      if (new_leaf > 0) divide(tile, leaf, new_leaf, candidates_[leaf]);
      if (!is_last) count(tile, leaf, new_leaf, chunk, reinterpret_cast<Slot*>(sums));
    };
    sum_chunks(histogram_reducer_, 2 + 0.4 * sample.size(), histograms_[0].data(),
               is_last ? 0 : 4 * histograms_.size(), visit);
    if (is_last) break;
    search(leaf, new_leaf, penalty.cost);
    const auto best = std::max_element(candidates_.begin(), candidates_.end(),
                                       [](auto& a, auto& b) { return a.merit < b.merit; });
    if (!(best->merit > (new_leaf == 0 ? penalty.first_merit : penalty.later_merit))) break;
    leaf = static_cast<int>(best - candidates_.begin());
    tree.splits.push_back({leaf, best->gate, best->gain});
    chosen.push_back(*best);
    make_room(paths_, new_leaf + 1, rows_);
    make_room(directions_, new_leaf + 1, rows_);
  }
  if (tree.splits.empty()) return grown;
  grown.root_evidence = chosen[0].evidence;
  tree.values = refit(tree, chosen);
  for (double& value : tree.values) value = grown.constant + unit * value;
  return grown;
}

void Grower::lay_out(const RowRanges& batch) {
  rows_ = row_count(batch);
  Index chunks = 1;
  while (chunks < kMostChunks && chunks * kChunkRows < rows_) chunks *= 2;
  chunks_.resize(chunks);
  for (Chunk& chunk : chunks_) {
    chunk.tiles.clear();
    chunk.entry_rows.resize(kTileRows);
    chunk.entry_values.resize(kTileRows);
  }
  for (const RowRange& tile : cut(batch, kTileRows)) {
    chunks_[(tile.offset + tile.count / 2) * chunks / rows_].tiles.push_back(tile);
  }
  histogram_starts_.assign(1, 0);
  narrow_.clear(), wide_.clear();
  for (int place = 0; place < static_cast<int>(sample_.size()); ++place) {
    const Feature& feature = features_[sample_[place].feature];
    histogram_starts_.push_back(histogram_starts_.back() + feature.slots());
    (feature.byte_slots() ? narrow_ : wide_).push_back(place);
  }
  histograms_.resize(histogram_starts_.back());
  for (Eigen::ArrayXf* column : {&score_, &residual_, &curvature_}) column->resize(rows_);
  make_room(paths_, 0, rows_);
  make_room(directions_, 0, rows_);
}

// Takes the constant out of the scores and scales them. Returns the predictor's length of a unit
// step on that scale, or zero if there is nothing to fit.
double Grower::load(const double* score, const double* curvature, GrownTree& grown) {
  const Eigen::Map<const Eigen::ArrayXd> g(score, rows_), h(curvature, rows_);
  double totals[3];
  sum_chunks(reducer_, 1, totals, 3, [&](Chunk&, const RowRange& tile, double* sums) {
    sums[0] += part(g, tile).sum();
    sums[1] += part(g, tile).square().sum();
    sums[2] += part(h, tile).sum();
    part(paths_[0], tile) = 1;
    part(directions_[0], tile) = 1;
  });
  const auto [score_sum, score_squares, curvature_sum] = totals;
  const double g_unit = std::sqrt(score_squares / rows_), h_unit = curvature_sum / rows_;
  if (!std::isnormal(g_unit) || !std::isnormal(h_unit) || !std::isnormal(g_unit / h_unit)) return 0;
  grown.constant = score_sum / curvature_sum;
  grown.constant_gain = std::pow(score_sum / g_unit, 2) / (2 * rows_);
  double clipped_squares;
  sum_chunks(reducer_, 1, &clipped_squares, 1, [&](Chunk&, const RowRange& tile, double* sum) {
    part(score_, tile) =
        ((part(g, tile) - grown.constant * part(h, tile)) * (1 / g_unit)).cast<float>();
    part(curvature_, tile) = (part(h, tile) * (1 / h_unit)).cast<float>();
    part(residual_, tile) = part(score_, tile).min(kScoreClip).max(-kScoreClip);
    *sum += part(residual_, tile).square().sum();
  });
  const float stretch = static_cast<float>(std::sqrt(rows_ / std::max(clipped_squares, 1.0)));
  sum_chunks(reducer_, 0.2, totals, 0,
             [&](Chunk&, const RowRange& tile, double*) { part(residual_, tile) *= stretch; });
  return g_unit / h_unit;
}

void Grower::divide(const RowRange& tile, int leaf, int new_leaf, const Candidate& split) {
  Tile shares(tile.count);
  features_[split.gate.feature].open(split.gate, tile.first, tile.count, shares.data());
  auto path = part(paths_[leaf], tile), direction = part(directions_[new_leaf], tile);
  direction = path * (shares - split.mean_share);
  part(residual_, tile) -= part(curvature_, tile) * (split.level * path + split.rise * direction);
  part(paths_[new_leaf], tile) = (path * shares).max(kLeastPath);
  path = (path * (1 - shares)).max(kLeastPath);
}

void Grower::count(const RowRange& tile, int left, int right, Chunk& chunk,
                   Slot* histograms) const {
  const float *g = &residual_[tile.offset], *h = &curvature_[tile.offset];
  const float *p = &paths_[left][tile.offset], *q = &paths_[right][tile.offset];
  std::uint16_t* rows = chunk.entry_rows.data();
  Slot* values = chunk.entry_values.data();
  Index kept = 0;
  for (Index i = 0; i < tile.count; ++i) {
    rows[kept] = static_cast<std::uint16_t>(i);
    kept += p[i] + q[i] > kNegligiblePath;
  }
  const Entries entries{kept, rows, values};
  for (Index k = 0; k < kept; ++k) {
    const Index i = rows[k];
    values[k] = Slot(g[i] * p[i], h[i] * p[i] * p[i], g[i] * q[i], h[i] * q[i] * q[i]);
  }
  const auto add = [&](const std::vector<int>& places, auto slots_of) {
    in_groups<4>(static_cast<int>(places.size()), [&](int offset, auto width) {
      std::array<decltype((features_[0].*slots_of)()), width> slots;
      std::array<Slot*, width> sums;
      for (int j = 0; j < width; ++j) {
        const int place = places[offset + j];
        slots[j] = (features_[sample_[place].feature].*slots_of)() + tile.first;
        sums[j] = histograms + histogram_starts_[place];
      }
      add_entries<width>(entries, slots, sums);
    });
  };
  add(narrow_, &Feature::byte_slots);
  add(wide_, &Feature::wide_slots);
}

// Finds the best split of two sibling leaves, or of the root if they are the same.
void Grower::search(int left, int right, float cost) {
  const int sides = left == right ? 1 : 2;
  const Index count = static_cast<Index>(sample_.size());
  std::vector<std::array<CoarseChoice, 2>> choices(count);
  std::vector<std::array<Candidate, 2>> level_gates(count);
  const Slot* const total = histograms_.data();
  pool_.for_each(count, 900, [&](Index place, int) {
    const Index start = histogram_starts_[place];
    const Feature& feature = features_[sample_[place].feature];
    if (!feature.is_factor())
      return best_coarse_gates(feature, total + start, cost, choices[place].data());
    for (int side = 0; side < sides; ++side) {
      const float evidence = sides == 1 ? sample_[place].evidence : 1;
      level_gates[place][side] = best_level_gate(feature, total + start, side, evidence);
      choices[place][side].merit = level_gates[place][side].merit;
    }
  });
  candidates_.resize(right + 1);
  for (int side = 0; side < sides; ++side) {
    const auto merit = [&](Index place) {
      return choices[place][side].merit - cost * sample_[place].prior_cost;
    };
    Index best = 0;
    for (Index place = 1; place < count; ++place) {
      if (merit(place) > merit(best)) best = place;
    }
    const Feature& feature = features_[sample_[best].feature];
    Candidate& candidate = candidates_[side == 0 ? left : right];
    candidate = feature.is_factor() ? std::move(level_gates[best][side])
                                    : refine_gate(feature, total + histogram_starts_[best], side,
                                                  choices[best][side].gate, cost);
    candidate.gate.feature = sample_[best].feature;
    candidate.merit -= cost * sample_[best].prior_cost;
  }
}

// Soft leaves overlap, so their values are fitted together, with a ridge on each split's rise.
std::vector<double> Grower::refit(const Tree& tree, const std::vector<Candidate>& chosen) {
  const Index size = static_cast<Index>(tree.splits.size()) + 1;
  Eigen::MatrixXd total(size, size + 1);
  sum_chunks(reducer_, 0.03 * size * size, total.data(), total.size(),
             [&](Chunk&, const RowRange& tile, double* sums) {
               const View normal_equations{sums, size, size + 1, size};
               for (Index j = 0; j < size; ++j) {
                 const Tile weighted = part(curvature_, tile) * part(directions_[j], tile);
                 for (Index k = 0; k <= j; ++k)
                   normal_equations(j, k) += (weighted * part(directions_[k], tile)).sum();
                 normal_equations(j, size) +=
                     (part(score_, tile) * part(directions_[j], tile)).sum();
               }
             });
  for (Index j = 1; j < size; ++j) total(j, j) += chosen[j - 1].ridge;
  const Eigen::VectorXd rises =
      Eigen::LDLT<Eigen::MatrixXd>(total.leftCols(size)).solve(total.col(size));
  std::vector<double> values{rises[0]};
  for (Index j = 1; j < size; ++j) {
    const int leaf = tree.splits[j - 1].leaf;
    values[leaf] -= rises[j] * chosen[j - 1].mean_share;
    values.push_back(values[leaf] + rises[j]);
  }
  return values;
}

void Grower::add_fitted(const std::vector<double>& values, const RowRange& range,
                        double* out) const {
  for (std::size_t leaf = 0; leaf < values.size(); ++leaf) {
    const float* path = &paths_[leaf][range.offset];
    const double value = values[leaf];
    for (Index i = 0; i < range.count; ++i) out[i] += value * path[i];
  }
}

void add_tree(const Tree& tree, const std::vector<Feature>& features, Index rows, double* eta,
              ThreadPool& pool) {
  const Index splits = static_cast<Index>(tree.splits.size());
  // Floats hold the values relative to their extremes, so any units fit.
  const auto [lowest, highest] = std::minmax_element(tree.values.begin(), tree.values.end());
  const double middle = (*lowest + *highest) / 2, unit = *highest - *lowest;
  std::vector<Eigen::ArrayXXf> scratch(pool.size(), Eigen::ArrayXXf(kTileRows, splits + 1));
  pool.for_each(block_count(rows, kTileRows), 0.4 * kTileRows * (splits + 1),
                [&](Index tile, int thread) {
                  const Index first = tile * kTileRows, count = std::min(kTileRows, rows - first);
                  double* out = eta + first;
                  if (unit == 0) {
                    for (Index i = 0; i < count; ++i) out[i] += middle;
                    return;
                  }
                  const auto leaf = [&](Index j) { return scratch[thread].col(j).head(count); };
                  for (Index j = 0; j <= splits; ++j)
                    leaf(j) = static_cast<float>((tree.values[j] - middle) / unit);
                  Tile shares(count);
                  for (Index j = splits - 1; j >= 0; --j) {
                    const Split& split = tree.splits[j];
                    features[split.gate.feature].open(split.gate, first, count, shares.data());
                    leaf(split.leaf) += shares * (leaf(j + 1) - leaf(split.leaf));
                  }
                  const float* fitted = scratch[thread].data();
                  for (Index i = 0; i < count; ++i) out[i] += middle + unit * fitted[i];
                });
}

}  // namespace distboost::trees
