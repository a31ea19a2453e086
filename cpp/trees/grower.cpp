#include "trees/grower.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "math/dense.hpp"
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

using Tile = Eigen::Array<float, Eigen::Dynamic, 1, 0, kTileRows, 1>;

template <class Array>
auto part(Array&& array, const RowRange& range) {
  return array.segment(range.offset, range.count);
}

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
  for (Eigen::ArrayXf* column : {&score_, &residual_, &curvature_}) column->resize(rows_);
  if (paths_.rows() < rows_ || paths_.cols() <= most_splits) {
    // An odd number of cache lines, so that the columns do not evict each other.
    const Index room = (rows_ / 16 + 1) / 2 * 32 + 16;
    paths_.resize(room, most_splits + 1), directions_.resize(room, most_splits + 1);
  }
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
    part(paths_.col(0), tile) = 1;
    part(directions_.col(0), tile) = 1;
  });
  const auto [score_sum, score_squares, curvature_sum] = totals;
  const double g_unit = std::sqrt(score_squares / rows_), h_unit = curvature_sum / rows_;
  if (!std::isnormal(g_unit) || !std::isnormal(h_unit) || !std::isnormal(g_unit / h_unit)) return 0;
  grown.constant = score_sum / curvature_sum;
  grown.constant_gain = std::pow(score_sum / g_unit, 2) / (2 * rows_);
  sum_chunks(reducer_, 1, totals, 0, [&](Chunk&, const RowRange& tile, double*) {
    part(residual_, tile) = part(score_, tile) =
        ((part(g, tile) - grown.constant * part(h, tile)) * (1 / g_unit)).cast<float>();
    part(curvature_, tile) = (part(h, tile) * (1 / h_unit)).cast<float>();
  });
  return g_unit / h_unit;
}

void Grower::divide(const RowRange& tile, int leaf, int new_leaf, const Candidate& split) {
  Tile shares(tile.count);
  open_gate(split.gate, features_, tile.first, tile.count, shares.data());
  auto path = part(paths_.col(leaf), tile), direction = part(directions_.col(new_leaf), tile);
  direction = path * (shares - split.mean_share);
  part(residual_, tile) -= part(curvature_, tile) * (split.level * path + split.rise * direction);
  part(paths_.col(new_leaf), tile) = (path * shares).max(kLeastPath);
  path = (path * (1 - shares)).max(kLeastPath);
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
    masses.push_back((curvature_ * paths_.col(leaf).head(rows_)).sum());
  }
  make_monotone(tree, directions, masses);
}

// Soft leaves overlap, so their values are fitted together, with a ridge on each split's rise.
std::vector<double> Grower::refit(const Tree& tree, const std::vector<Candidate>& chosen) {
  const Index size = static_cast<Index>(tree.splits.size()) + 1;
  Eigen::MatrixXd total(size, size + 1);
  sum_chunks(reducer_, 0.03 * size * size, total.data(), total.size(),
             [&](Chunk&, const RowRange& tile, double* sums) {
               const View normal_equations{sums, size, size + 1, size};
               for (Index j = 0; j < size; ++j) {
                 const Tile weighted = part(curvature_, tile) * part(directions_.col(j), tile);
                 const Tile products =
                     directions_.block(tile.offset, 0, tile.count, j + 1).matrix().transpose() *
                     weighted.matrix();
                 for (Index k = 0; k <= j; ++k) normal_equations(j, k) += products[k];
                 normal_equations(j, size) +=
                     (part(score_, tile) * part(directions_.col(j), tile)).sum();
               }
             });
  for (Index j = 1; j < size; ++j) total(j, j) += chosen[j - 1].ridge;
  const Eigen::VectorXd rises = dense::solve_semidefinite(total.leftCols(size), total.col(size));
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
  const Eigen::VectorXf relative =
      ((Eigen::ArrayXd::Map(values.data(), leaves) - middle) / (unit > 0 ? unit : 1)).cast<float>();
  for (const RowRange& tile : cut({range}, kTileRows)) {
    const Tile fitted = paths_.block(tile.offset, 0, tile.count, leaves).matrix() * relative;
    Eigen::ArrayXd::Map(out + tile.offset - range.offset, tile.count) +=
        middle + unit * fitted.cast<double>();
  }
}

void add_tree(const Tree& tree, const std::vector<Feature>& features, Index rows, double* eta,
              ThreadPool& pool) {
  const Index splits = static_cast<Index>(tree.splits.size());
  const std::pair<double, double> span = middle_and_range(tree.values);
  const double middle = span.first, unit = span.second;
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
                    open_gate(split.gate, features, first, count, shares.data());
                    leaf(split.leaf) += shares * (leaf(j + 1) - leaf(split.leaf));
                  }
                  const float* fitted = scratch[thread].data();
                  for (Index i = 0; i < count; ++i) out[i] += middle + unit * fitted[i];
                });
}

}  // namespace distboost::trees
