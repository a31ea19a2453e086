#include "trees/grower.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "math/dense.hpp"
#include "math/floats.hpp"
#include "math/solve_small.hpp"
#include "simd/sums.hpp"
#include "trees/look_ahead.hpp"
#include "trees/monotone.hpp"

namespace distboost::trees {
namespace {

// A tile's values and four histograms fit the first-level cache together.
constexpr Index kTileRows = 1024;
// Each chunk has histograms of its own to clear and add up, so chunks are few and long.
constexpr Index kChunkRows = 8192;
constexpr Index kMostChunks = 16;
// Smaller path probabilities are raised to this, so that products are never subnormal.
constexpr float kLeastPath = 1e-9f;

// A gate may tilt towards so many numbers, those most used so far.
constexpr std::size_t kMostPartners = 16;
// A tree stops trying to tilt its gates once this many more tries have failed than not.
constexpr int kMostFailedTilts = 4;

using Tile = float[kTileRows];

// Floats hold leaf values relative to these, so any units fit.
std::pair<double, double> middle_and_range(const std::vector<double>& values) {
  const auto [lowest, highest] = std::minmax_element(values.begin(), values.end());
  return {(*lowest + *highest) / 2, *highest - *lowest};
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

void divide_rows(const Candidate& split, const float* shares, const float* curvature, Index rows,
                 float* __restrict residual, float* __restrict left, float* __restrict right,
                 float* __restrict direction) {
  const float mean_share = split.mean_share, level = split.level, rise = split.rise;
  for (Index i = 0; i < rows; ++i) {
    const float path = left[i];
    direction[i] = path * (shares[i] - mean_share);
    residual[i] -= curvature[i] * (level * path + rise * direction[i]);
    right[i] = std::max(path * shares[i], kLeastPath);
    left[i] = std::max(path * (1 - shares[i]), kLeastPath);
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
  lay_out(batch, most_splits);
  GrownTree grown;
  const double unit = load(score, curvature, grown);
  Tree& tree = grown.tree;
  tree.values = {grown.constant};
  if (unit == 0 || sample.empty() || most_splits == 0) return grown;

  std::vector<Candidate> chosen;
  candidates_.assign(1, {});
  int failed_tilts = penalty.tilt_cost < kNever ? 0 : kMostFailedTilts;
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
    if (new_leaf == 0 && most_splits > 1 && penalty.pair_cost < kNever)
      look_ahead(penalty.pair_cost);
    const auto best = std::max_element(candidates_.begin(), candidates_.end(),
                                       [](auto& a, auto& b) { return a.merit < b.merit; });
    if (!(best->merit > (new_leaf == 0 ? penalty.first_merit : penalty.later_merit))) break;
    leaf = static_cast<int>(best - candidates_.begin());
    const float own_gain = best->gain;
    const bool may_tilt = !features_[best->gate.feature].is_factor() &&
                          best->gate.centre != kBeyondAll && direction(best->gate) == 0;
    if (may_tilt && failed_tilts < kMostFailedTilts) {
      failed_tilts += tilt(*best, batch, leaf, penalty) ? -1 : 1;
    }
    tree.splits.push_back({leaf, best->gate, own_gain});
    chosen.push_back(*best);
  }
  if (tree.splits.empty()) return grown;
  grown.root_evidence = chosen[0].evidence;
  tree.values = refit(tree, chosen);
  constrain(tree);
  for (double& value : tree.values) value = grown.constant + unit * value;
  return grown;
}

void Grower::lay_out(const RowRanges& batch, int most_splits) {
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
  for (Aligned<float>* column : {&score_, &residual_, &curvature_}) column->resize(rows_);
  // An odd number of cache lines, so that the columns do not evict each other.
  const Index stride = (rows_ / 16 + 1) / 2 * 32 + 16, leaves = most_splits + 1;
  room_.resize(std::max<Index>(room_.size(), 2 * leaves * stride));
  paths_ = {room_.data(), rows_, leaves, stride};
  directions_ = {paths_.col(leaves), rows_, leaves, stride};
}

// Takes the constant out of the scores and scales them. Returns the predictor's length of a unit
// step on that scale, or zero if there is nothing to fit.
double Grower::load(const double* score, const double* curvature, GrownTree& grown) {
  double totals[3];
  sum_chunks(reducer_, 1, totals, 3, [&](Chunk&, const RowRange& tile, double* sums) {
    const double* g = score + tile.offset;
    sums[0] += dense::sum(g, tile.count);
    sums[1] += dot(g, g, tile.count);
    sums[2] += dense::sum(curvature + tile.offset, tile.count);
    std::fill_n(&paths_(tile.offset, 0), tile.count, 1.f);
    std::fill_n(&directions_(tile.offset, 0), tile.count, 1.f);
  });
  const auto [score_sum, score_squares, curvature_sum] = totals;
  const double g_unit = std::sqrt(score_squares / rows_), h_unit = curvature_sum / rows_;
  if (!std::isnormal(g_unit) || !std::isnormal(h_unit) || !std::isnormal(g_unit / h_unit)) return 0;
  grown.constant = score_sum / curvature_sum;
  grown.constant_gain = std::pow(score_sum / g_unit, 2) / (2 * rows_);
  sum_chunks(reducer_, 1, totals, 0, [&](Chunk&, const RowRange& tile, double*) {
    for (Index i = tile.offset; i < tile.offset + tile.count; ++i) {
      score_[i] = (score[i] - grown.constant * curvature[i]) * (1 / g_unit);
      curvature_[i] = curvature[i] * (1 / h_unit);
    }
    std::copy_n(&score_[tile.offset], tile.count, &residual_[tile.offset]);
  });
  return g_unit / h_unit;
}

void Grower::divide(const RowRange& tile, int leaf, int new_leaf, const Candidate& split) {
  alignas(64) Tile shares;
  open_gate(split.gate, features_, tile.first, tile.count, shares);
  divide_rows(split, shares, &curvature_[tile.offset], tile.count, &residual_[tile.offset],
              &paths_(tile.offset, leaf), &paths_(tile.offset, new_leaf),
              &directions_(tile.offset, new_leaf));
}

void Grower::count(const RowRange& tile, int left, int right, Chunk& chunk,
                   Slot* histograms) const {
  const float *g = &residual_[tile.offset], *h = &curvature_[tile.offset];
  const float *p = &paths_(tile.offset, left), *q = &paths_(tile.offset, right);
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
      return best_coarse_gates(feature, total + start, cost, sample_[place].direction,
                               choices[place].data());
    for (int side = 0; side < sides; ++side) {
      const float evidence = sides == 1 ? sample_[place].evidence : 1;
      level_gates[place][side] = best_level_gate(feature, total + start, side, evidence);
      choices[place][side].merit = level_gates[place][side].merit;
    }
  });
  candidates_.resize(right + 1);
  for (int side = 0; side < sides; ++side) {
    const auto merit = [&](Index place) {
      return choices[place][side].merit - sample_[place].prior_cost;
    };
    Index best = 0;
    for (Index place = 1; place < count; ++place) {
      if (merit(place) > merit(best)) best = place;
    }
    const Feature& feature = features_[sample_[best].feature];
    Candidate& candidate = candidates_[side == 0 ? left : right];
    candidate = feature.is_factor()
                    ? std::move(level_gates[best][side])
                    : refine_gate(feature, total + histogram_starts_[best], side,
                                  choices[best][side].gate, cost, sample_[best].direction);
    candidate.gate.feature = sample_[best].feature;
    candidate.merit -= sample_[best].prior_cost;
  }
}

// Replaces the root's best split by one whose children promise more.
void Grower::look_ahead(float cost) {
  const LookAhead pairs(features_, sample_);
  std::vector<float> totals(pairs.width());
  if (totals.empty()) return;
  sum_chunks(histogram_reducer_, 8, totals.data(), pairs.width(),
             [&](Chunk&, const RowRange& tile, float* sums) {
               pairs.count(tile, &residual_[tile.offset], &curvature_[tile.offset], sums);
             });
  const auto [gain, place, cut] = pairs.best(totals.data());
  const float merit = gain - cost - sample_[place].prior_cost;
  Candidate& root = candidates_[0];
  if (!(merit > root.merit)) return;
  const Feature& number = features_[sample_[place].feature];
  const auto [centre, width] = number.gate_after(cut);
  root = given_gate(number, &histograms_[histogram_starts_[place]], centre, width);
  root.gate.feature = sample_[place].feature, root.merit = merit;
}

bool Grower::tilt(Candidate& split, const RowRanges& batch, int leaf, const SplitPenalty& penalty) {
  std::vector<Partner> partners;
  for (const SampledFeature& other : sample_) {
    if (other.feature == split.gate.feature || other.direction != 0) continue;
    if (features_[other.feature].coarse().cell_ends.empty()) continue;
    partners.push_back({other.feature, penalty.tilt_cost + other.prior_cost});
  }
  std::stable_sort(partners.begin(), partners.end(),
                   [](const Partner& a, const Partner& b) { return a.cost < b.cost; });
  partners.resize(std::min(partners.size(), kMostPartners));
  return !partners.empty() &&
         oblique_.tilt(split, batch, {residual_.data(), curvature_.data(), &paths_(0, leaf)},
                       partners);
}

int Grower::direction(const Gate& gate) const {
  const auto is_own = [&](const SampledFeature& each) { return each.feature == gate.feature; };
  if (gate.centre == kBeyondAll) return 0;
  return std::find_if(sample_.begin(), sample_.end(), is_own)->direction;
}

void Grower::constrain(Tree& tree) const {
  std::vector<int> directions;
  for (const Split& split : tree.splits) directions.push_back(direction(split.gate));
  if (std::all_of(directions.begin(), directions.end(), std::logical_not<>())) return;
  std::vector<double> masses;
  for (std::size_t leaf = 0; leaf < tree.values.size(); ++leaf) {
    masses.push_back(floats::dot(curvature_.data(), paths_.col(leaf), rows_));
  }
  make_monotone(tree, directions, masses);
}

// Soft leaves overlap, so their values are fitted together, with a ridge on each split's rise.
std::vector<double> Grower::refit(const Tree& tree, const std::vector<Candidate>& chosen) {
  const Index size = static_cast<Index>(tree.splits.size()) + 1;
  std::vector<double> totals(size * (size + 1));
  const auto add = [&](Chunk&, const RowRange& tile, double* sums) {
    const View normal_equations{sums, size, size + 1, size};
    const MatrixView<float> own = directions_.middle_rows(tile.offset, tile.count);
    alignas(64) Tile weighted;
    for (Index j = 0; j < size; ++j) {
      for (Index i = 0; i < own.rows; ++i) weighted[i] = curvature_[tile.offset + i] * own(i, j);
      for (Index k = 0; k <= j; ++k)
        normal_equations(j, k) += floats::dot(own.col(k), weighted, own.rows);
      normal_equations(j, size) += floats::dot(own.col(j), &score_[tile.offset], own.rows);
    }
  };
  sum_chunks(reducer_, 0.03 * size * size, totals.data(), totals.size(), add);
  const View system{totals.data(), size, size, size};
  for (Index j = 1; j < size; ++j) {
    system(j, j) += chosen[j - 1].ridge;
    for (Index k = 0; k < j; ++k) system(k, j) = system(j, k);
  }
  double* rises = system.col(size);
  solve_small(system.data, rises, static_cast<int>(size));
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
  const Index leaves = static_cast<Index>(values.size());
  const auto [middle, unit] = middle_and_range(values);
  std::vector<float> relative;
  for (const double value : values) relative.push_back((value - middle) / (unit > 0 ? unit : 1));
  for (const RowRange& tile : cut({range}, kTileRows)) {
    alignas(64) Tile fitted;
    floats::combine(paths_.middle_rows(tile.offset, tile.count).middle_cols(0, leaves),
                    relative.data(), fitted);
    double* own = out + tile.offset - range.offset;
    for (Index i = 0; i < tile.count; ++i) own[i] += middle + unit * fitted[i];
  }
}

void add_tree(const Tree& tree, const std::vector<Feature>& features, Index rows, double* eta,
              ThreadPool& pool) {
  const Index splits = static_cast<Index>(tree.splits.size());
  const std::pair<double, double> span = middle_and_range(tree.values);
  const double middle = span.first, unit = span.second;
  std::vector<Aligned<float>> scratch(pool.size(), Aligned<float>(kTileRows * (splits + 1)));
  const auto add = [&](Index tile, int thread) {
    const Index first = tile * kTileRows, count = std::min(kTileRows, rows - first);
    const MatrixView<float> leaves{scratch[thread].data(), count, splits + 1, kTileRows};
    for (Index j = 0; j <= splits; ++j) {
      std::fill_n(leaves.col(j), count, unit > 0 ? (tree.values[j] - middle) / unit : 0);
    }
    alignas(64) Tile shares;
    for (Index j = unit > 0 ? splits : 0; j-- > 0;) {
      open_gate(tree.splits[j].gate, features, first, count, shares);
      float *left = leaves.col(tree.splits[j].leaf), *right = leaves.col(j + 1);
      for (Index i = 0; i < count; ++i) left[i] += shares[i] * (right[i] - left[i]);
    }
    for (Index i = 0; i < count; ++i) eta[first + i] += middle + unit * leaves(i, 0);
  };
  pool.for_each(block_count(rows, kTileRows), 0.4 * kTileRows * (splits + 1), add);
}

}  // namespace distboost::trees
