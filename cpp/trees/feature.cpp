#include "trees/feature.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "simd/logistic.hpp"

namespace distboost::trees {
namespace {

// Bins are placed on at most this many values.
constexpr std::size_t kSampleSize = 32'768;
// Standard values stay within this, so that no difference of two overflows a float.
constexpr double kFarthest = 1e18;

template <class T>
T quantile(const std::vector<T>& sorted, double share) {
  return sorted[static_cast<std::size_t>(std::clamp(share, 0.0, 1.0) * (sorted.size() - 1) + 0.5)];
}

// Where each bin ends in the sorted sample. Bins are finer in the tails, where values spread out.
std::vector<std::size_t> bin_ends(const std::vector<float>& sorted) {
  std::vector<std::size_t> ends;
  for (std::size_t i = 1; i <= sorted.size(); ++i) {
    if (i == sorted.size() || sorted[i] != sorted[i - 1]) ends.push_back(i);
  }
  if (ends.size() <= kMostBins) return ends;
  std::vector<std::size_t> chosen;
  for (int bin = 1; bin <= kMostBins; ++bin) {
    const double u = static_cast<double>(bin) / kMostBins;
    const double share = 0.25 * u + 0.75 * u * u * (3 - 2 * u);
    const auto rank = std::min(static_cast<std::size_t>(share * sorted.size() + 0.5), ends.back());
    const std::size_t end = *std::lower_bound(ends.begin(), ends.end(), rank);
    if (chosen.empty() || end > chosen.back()) chosen.push_back(end);
  }
  return chosen;
}

}  // namespace

float sharpness(float transition, Index bins) {
  return -std::log(std::min(1.f, std::max(transition, 0.f) + 1.f / std::max<Index>(bins - 1, 1)));
}

Feature::Feature(const Column& column, const Index* order, Index rows, Index training) {
  if (column.levels > 0) {
    read_levels(column, order, rows);
    return;
  }
  const std::vector<float> sample = standardise(column, order, rows, training);
  tabulate_gates(sample, place_bins(sample));
}

void Feature::read_levels(const Column& column, const Index* order, Index rows) {
  slots_ = column.slots();
  const auto read = [&](auto& slots) {
    slots.resize(rows);
    for (Index i = 0; i < rows; ++i) slots[i] = static_cast<std::int32_t>(column.slot(order[i]));
  };
  slots_ <= kMostBins + 1 ? read(bytes_) : read(wide_);
}

// Returns a sorted sample of the standard values, which is never empty.
std::vector<float> Feature::standardise(const Column& column, const Index* order, Index rows,
                                        Index training) {
  std::vector<double> sample;
  for (Index i = 0; i < training && sample.size() < kSampleSize; ++i) {
    if (!std::isnan(column.values[order[i]])) sample.push_back(column.values[order[i]]);
  }
  if (sample.empty()) sample.push_back(column.lower);
  std::sort(sample.begin(), sample.end());
  origin_ = quantile(sample, 0.5);
  for (const double tail : {0.0, 0.001, 0.01, 0.1}) {
    const double spread = quantile(sample, 1 - tail) / 2 - quantile(sample, tail) / 2;
    if (spread > 0) unit_ = spread;
  }
  const auto standard = [&](double x) {
    const double z = (std::clamp(x, column.lower, column.upper) - origin_) / unit_;
    return static_cast<float>(std::clamp(z, -kFarthest, kFarthest));
  };
  standard_.resize(rows);
  for (Index i = 0; i < rows; ++i) standard_[i] = standard(column.values[order[i]]);
  std::vector<float> sorted(sample.size());
  std::transform(sample.begin(), sample.end(), sorted.begin(), standard);
  return sorted;
}

// Returns the share of the sample in each bin.
std::vector<float> Feature::place_bins(const std::vector<float>& sample) {
  std::vector<float> masses, edges(kMostBins + 1, std::numeric_limits<float>::infinity());
  std::size_t start = 0;
  for (const std::size_t end : bin_ends(sample)) {
    if (end < sample.size()) edges[masses.size()] = (sample[end - 1] + sample[end]) / 2;
    bin_values_.push_back((sample[(start + end - 1) / 2] + sample[(start + end) / 2]) / 2);
    masses.push_back(static_cast<float>(end - start) / sample.size());
    start = end;
  }
  float below = 0;
  for (const float mass : masses) {
    strata_.push_back(std::min(static_cast<int>(kStrata * (below + mass / 2)), kStrata - 1));
    below += mass;
  }
  strata_.push_back(kStrata);
  const int missing = static_cast<int>(masses.size());
  slots_ = missing + 1;
  bytes_.resize(standard_.size());
  std::transform(
      standard_.begin(), standard_.end(), bytes_.begin(), [&, edge = edges.data()](float x) {
        int bin = 0;  // A binary search without branches, which random values would mispredict.
        for (int step = (kMostBins + 1) / 2; step > 0; step /= 2)
          bin += step * (edge[bin + step - 1] < x);
        return static_cast<std::uint8_t>(std::isnan(x) ? missing : bin);
      });
  return masses;
}

void Feature::tabulate_gates(const std::vector<float>& sample, const std::vector<float>& masses) {
  const int bins = static_cast<int>(bin_values_.size()), cells = std::min(bins, kCells);
  if (bins < 2) return;
  for (int cell = 1; cell <= cells; ++cell) coarse_.cell_ends.push_back(cell * bins / cells);
  coarse_.shares.resize(cells * kCoarseGates);
  int gate = 0;
  const auto add = [&](float centre, float width) {
    coarse_.centres[gate] = centre;
    coarse_.widths[gate] = width = std::max(width, spacing(centre) / 12);
    float shares[kMostBins], transition = 0;
    simd::logistic(bin_values_.data(), bins, centre, width, 0, shares);
    for (int cell = 0, bin = 0; cell < cells; ++cell) {
      float mass = 0, right = 0;
      for (; bin < coarse_.cell_ends[cell]; ++bin) {
        mass += masses[bin];
        right += masses[bin] * shares[bin];
        transition += 4 * masses[bin] * shares[bin] * (1 - shares[bin]);
      }
      coarse_.shares[cell * kCoarseGates + gate] = right / mass;
    }
    coarse_.sharpness[gate++] = sharpness(transition, bins);
  };
  // Slopes that each span 1 / parts of the sample, then the steps between the cells.
  for (const int parts : {1, 3, 5, 8, 16}) {
    for (int part = 0; part < parts; ++part) {
      const double middle = (part + 0.5) / parts, reach = 0.45 / parts;
      add(quantile(sample, middle),
          (quantile(sample, middle + reach) - quantile(sample, middle - reach)) / 3);
    }
  }
  for (int step = 0; gate < kCoarseGates; ++step) {
    const int end = coarse_.cell_ends[step % (cells - 1)];
    add((bin_values_[end - 1] + bin_values_[end]) / 2, 0);
  }
}

std::pair<float, float> Feature::gate_after(int stratum) const {
  const auto first_of = [&](int each) {
    return std::lower_bound(strata_.begin(), strata_.end(), each) - strata_.begin();
  };
  const auto above = first_of(stratum + 1);
  const float centre = (bin_values_[above - 1] + bin_values_[above]) / 2;
  const float reach = std::min(centre - bin_values_[first_of(strata_[above - 1])],
                               bin_values_[first_of(strata_[above] + 1) - 1] - centre);
  return {centre, std::max(reach, spacing(centre) / 12)};
}

float Feature::spacing(float value) const {
  const auto above = std::lower_bound(bin_values_.begin() + 1, bin_values_.end() - 1, value);
  // The floor keeps a gate many floats wide, so that it is the same gate in double precision.
  return std::max({above[0] - above[-1], 1e-3f * std::abs(value), 1e-30f});
}

void Feature::to_original_scale(double& centre, double& width) const {
  using Limits = std::numeric_limits<double>;
  centre = std::clamp(origin_ + unit_ * centre, Limits::lowest(), Limits::max());
  width = std::copysign(std::clamp(unit_ * std::abs(width), Limits::min(), Limits::max()), width);
}

void open_gate(const Gate& gate, const std::vector<Feature>& features, Index first, Index count,
               float* shares) {
  const Feature& own = features[gate.feature];
  const auto look_up = [&](const auto* slots) {
    const std::uint8_t* table = gate.shares.data();
    for (Index i = 0; i < count; ++i) shares[i] = table[slots[first + i]];
    for (Index i = 0; i < count; ++i) shares[i] *= 1.f / kFullShare;
  };
  if (own.is_factor()) {
    return own.byte_slots() ? look_up(own.byte_slots()) : look_up(own.wide_slots());
  }
  const float* sum = own.values() + first;
  for (const Tilt& tilt : gate.tilts) {
    const float* x = features[tilt.feature].values() + first;
    const auto centre = static_cast<float>(tilt.centre);
    const auto weight = static_cast<float>(gate.width / tilt.width);
    for (Index i = 0; i < count; ++i) {
      const float term = weight * (x[i] - centre);
      shares[i] = sum[i] + (term == term ? term : 0.f);
    }
    sum = shares;
  }
  simd::logistic(sum, count, static_cast<float>(gate.centre), static_cast<float>(gate.width),
                 static_cast<float>(gate.missing), shares);
}

void to_original_scale(Gate& gate, const std::vector<Feature>& features) {
  features[gate.feature].to_original_scale(gate.centre, gate.width);
  for (Tilt& tilt : gate.tilts) features[tilt.feature].to_original_scale(tilt.centre, tilt.width);
}

}  // namespace distboost::trees
