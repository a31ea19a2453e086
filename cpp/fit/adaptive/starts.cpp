#include "fit/adaptive/starts.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "simd/logistic.hpp"

namespace distboost::adaptive {
namespace {

struct Start {
  double quantile;
  float steepness;
};
constexpr Start kStarts[] = {{0.2, 2},  {0.5, 2},  {0.8, 2},  {0.05, 8}, {0.15, 8},
                             {0.25, 8}, {0.35, 8}, {0.45, 8}, {0.55, 8}, {0.65, 8},
                             {0.75, 8}, {0.85, 8}, {0.95, 8}};
constexpr int kBins = 256;
constexpr float kBinsPerUnit = 20;
// The nodes whose moments fill a cache line.
constexpr Index kGroup = 8;
// The directions whose histograms are made together.
constexpr int kShared = 4;

Index bin_count(const Direction& direction) { return direction.shares.size() / std::size(kStarts); }

}  // namespace

struct Starts::Histogram {
  alignas(64) float sums[kBins][2 * kGroup];
};

Direction::Direction(Gate along, const Inputs& inputs, Index rows)
    : gate(std::move(along)), bins(rows) {
  std::array<double, kBins> totals{}, counts{};
  for_each_range(rows, kBlockRows, [&](Index first, Index count) {
    float values[kBlockRows];
    combine(gate, inputs, first, count, values);
    for (Index i = 0; i < count; ++i) {
      const float place =
          std::clamp(values[i] * kBinsPerUnit + (kBins + 1) / 2.f, 0.f, kBins - 1.f);
      const int bin = bins[first + i] = static_cast<std::uint8_t>(place);
      totals[bin] += values[i], counts[bin] += 1;
    }
  });
  std::array<std::uint8_t, kBins> renumbered;
  std::vector<float> means;
  std::vector<double> below;
  for (int bin = 0; bin < kBins; ++bin) {
    renumbered[bin] = static_cast<std::uint8_t>(means.size());
    if (counts[bin] == 0) continue;
    below.push_back(counts[bin] + (below.empty() ? 0 : below.back()));
    means.push_back(static_cast<float>(totals[bin] / counts[bin]));
  }
  for (std::uint8_t& bin : bins) bin = renumbered[bin];
  for (const Start& start : kStarts) {
    const auto bin = std::lower_bound(below.begin(), below.end(), start.quantile * rows);
    centres.push_back(means[bin - below.begin()]);
    shares.resize(shares.size() + means.size());
    simd::logistic(means.data(), means.size(), centres.back(), 1 / start.steepness, 0,
                   &shares[shares.size() - means.size()]);
  }
  for (float& share : shares) share -= 0.5f;
}

Starts::Starts(const Inputs& inputs, Index rows, ThreadPool& pool)
    : inputs_(inputs), rows_(rows), pool_(pool) {}

std::pair<int, int> Starts::best_pair(const Column& scores, const std::vector<int>& usable) const {
  constexpr Index kWidth = 12;
  const Index count = usable.size();
  std::vector<std::pair<double, int>> partners(count, {-1.0, 0});
  pool_.for_each(block_count(count, kWidth), 0.2 * count * rows_, [&](Index task, int) {
    // Input 0 comes first, for centring the other side.
    const Index done = task * kWidth, width = std::min(kWidth, count - done);
    Columns left(done + width), right(width);
    std::vector<double> sums(left.size() * width);
    alignas(64) float centred[kWidth][kBlockRows];
    for (Index first = 0; first < rows_; first += kBlockRows) {
      const Index rows = padded_count(first, rows_);
      for (size_t i = 0; i < left.size(); ++i) left[i] = inputs_.at(first, i ? usable[i - 1] : 0);
      for (Index j = 0; j < width; ++j) {
        const float* x = inputs_.at(first, usable[done + j]);
        const float mean = static_cast<float>(inputs_.mean(usable[done + j]));
        for (Index i = 0; i < rows; ++i) centred[j][i] = (x[i] - mean) * scores[first + i];
        right[j] = centred[j];
      }
      add_products(left, right, rows, sums.data());
    }
    for (Index j = done; j < done + width; ++j) {
      const double* own = &sums[(j - done) * left.size()];
      for (Index i = 0; i < j; ++i) {
        const double size = std::abs(own[i + 1] - inputs_.mean(usable[i]) * own[0]) /
                            (inputs_.spread(usable[i]) * inputs_.spread(usable[j]) + 1e-18);
        if (size > partners[j].first) partners[j] = {size, static_cast<int>(i)};
      }
    }
  });
  const auto best = std::max_element(partners.begin() + 1, partners.end());
  return {usable[best->second], usable[best - partners.begin()]};
}

void Starts::tabulate(const Tree& tree, const RowValues& at, Index groups) {
  moments_.resize(std::max<Index>(moments_.size(), groups * rows_ * 2 * kGroup));
  std::vector<Flow> flows(pool_.size());
  pool_.for_each(block_count(rows_), 2.0 * kBlockRows * tree.nodes(), [&](Index block, int thread) {
    const Index first = block * kBlockRows, count = std::min(kBlockRows, rows_ - first);
    flows[thread].run(tree, inputs_, first, count, inputs_.at(first, 0));
    for (Index node = 0; node < groups * kGroup; ++node) {
      const float* path = flows[thread].path(std::min(node, tree.nodes() - 1));
      float* out = &moments_[(node / kGroup * rows_ + first) * 2 * kGroup + node % kGroup];
      for (Index i = 0; i < count; ++i, out += 2 * kGroup) {
        out[0] = path[i] * at.scores[first + i];
        out[kGroup] = path[i] * path[i] * at.curvatures[first + i];
      }
    }
  });
}

// Sums the moments of one group of nodes in each bin. Several directions share a pass over them.
void Starts::accumulate(const Direction* const* directions, int count, Index group,
                        Histogram* out) const {
  in_groups<kShared>(count, [&](int done, auto width) {
    constexpr int kWidth = decltype(width)::value;
    const std::uint8_t* bins[kWidth];
    for (int d = 0; d < kWidth; ++d) {
      bins[d] = directions[done + d]->bins.data();
      std::fill_n(out[done + d].sums[0], bin_count(*directions[done + d]) * 2 * kGroup, 0.f);
    }
    const float* row = &moments_[group * rows_ * 2 * kGroup];
    for (Index i = 0, rows = rows_; i < rows; ++i, row += 2 * kGroup) {
      for (int d = 0; d < kWidth; ++d)
        simd::add_floats<2 * kGroup>(row, out[done + d].sums[bins[d][i]]);
    }
  });
}

// Writes the best start at each node of one group.
void Starts::rank(const Direction& direction, const Histogram& own, Index group, Index nodes,
                  Ranked* out) const {
  const Index bins = bin_count(direction);
  const auto& histogram = own.sums;
  float totals[2 * kGroup] = {};
  for (Index bin = 0; bin < bins; ++bin) simd::add_floats<2 * kGroup>(histogram[bin], totals);
  for (int start = 0; start < static_cast<int>(std::size(kStarts)); ++start) {
    float linear[2 * kGroup] = {}, squared[kGroup] = {};
    for (Index bin = 0; bin < bins; ++bin) {
      const float share = direction.shares[start * bins + bin];
      simd::add_floats<2 * kGroup>(histogram[bin], linear, share);
      simd::add_floats<kGroup>(histogram[bin] + kGroup, squared, share * share);
    }
    for (Index j = 0; j < std::min(kGroup, nodes - group * kGroup); ++j) {
      const double mass = totals[kGroup + j] + 1e-30, mean = linear[kGroup + j] / mass;
      const double spread = std::max(squared[j] - mean * mean * mass, 1e-4 * mass);
      const double score = linear[j] - mean * totals[j], gain = score * score / (spread + 1);
      if (start == 0 || gain > out[j].gain) {
        out[j] = {gain >= 0 ? gain : 0, static_cast<int>(group * kGroup + j), start, &direction};
      }
    }
  }
}

std::vector<Split> Starts::best(const Tree& tree, const RowValues& at,
                                const std::vector<int>& usable, Index count) {
  axes_.resize(std::max<Index>(axes_.size(), *std::max_element(usable.begin(), usable.end()) + 1));
  pool_.for_each(usable.size(), 3.0 * rows_, [&](Index i, int) {
    Direction& axis = axes_[usable[i]];
    if (axis.gate.empty()) axis = Direction({{0, 0.0}, {usable[i], 1.0}}, inputs_, rows_);
  });
  std::vector<const Direction*> directions;
  for (const int input : usable) directions.push_back(&axes_[input]);
  Direction diagonals[2];
  if (usable.size() > 1) {
    const auto [i, j] = best_pair(at.scores, usable);
    for (const int side : {0, 1}) {
      diagonals[side] = Direction({{0, 0.0}, {i, 0.7}, {j, side ? -0.7 : 0.7}}, inputs_, rows_);
      directions.push_back(&diagonals[side]);
    }
  }
  const Index nodes = tree.nodes(), groups = block_count(nodes, kGroup), size = directions.size();
  tabulate(tree, at, groups);
  std::vector<Ranked> ranked(size * nodes);
  const Index sets = block_count(size, kShared);
  pool_.for_each(groups * sets, 4.0 * rows_, [&](Index task, int) {
    const Index group = task / sets, first = task % sets * kShared;
    const int own = static_cast<int>(std::min<Index>(kShared, size - first));
    Histogram histograms[kShared];
    accumulate(&directions[first], own, group, histograms);
    for (Index d = first; d < first + own; ++d) {
      rank(*directions[d], histograms[d - first], group, nodes,
           &ranked[d * nodes + group * kGroup]);
    }
  });
  std::vector<Split> splits;
  while (static_cast<Index>(splits.size()) < std::min(count, size * nodes)) {
    Ranked& top =
        *std::max_element(ranked.begin(), ranked.end(),
                          [](const Ranked& a, const Ranked& b) { return a.gain < b.gain; });
    Gate gate = top.direction->gate;
    gate[0].value = -top.direction->centres[top.start];
    for (Weight& weight : gate) weight.value *= kStarts[top.start].steepness;
    splits.push_back({top.node, std::move(gate)});
    top.gain = -1;
  }
  return splits;
}

}  // namespace distboost::adaptive
