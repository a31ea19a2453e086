// A person's codes at four variants make one byte, which looks up the sum of all four.
#include <cstring>
#include <optional>

#include "base/aligned.hpp"
#include "genotypes/products.hpp"
#include "simd/pack.hpp"

namespace distboost::genotypes {
namespace {

using simd::kLanes, simd::Pack;

constexpr Index kTables = 4, kSweepLines = 4 * kTables;
// The bytes of each line that one task has, over which the cost of its tables is spread.
constexpr Index kRange = 1024;
constexpr Index kChunkLines = 256, kReadLines = 16;

// What each code adds to some columns.
struct Values {
  Pack of[4];
};

Values values_of(ConstView slopes, Index variant, Index first_column, double mean) {
  double lanes[kLanes] = {};
  for (Index c = first_column; c < std::min(first_column + kLanes, slopes.cols); ++c) {
    lanes[c - first_column] = slopes(variant, c);
  }
  const Pack slope = simd::load(lanes);
  return {{slope * (2 - mean), 0.0, slope * (1 - mean), slope * -mean}};
}

void fill_table(const Values* four, Pack* table) {
  Pack low[16];
  for (int i = 0; i < 16; ++i) low[i] = four[0].of[i % 4] + four[1].of[i / 4];
  for (int j = 0; j < 16; ++j) {
    const Pack high = four[2].of[j % 4] + four[3].of[j / 4];
    for (int i = 0; i < 16; ++i) table[16 * j + i] = low[i] + high;
  }
}

// For the people at `shift` in their bytes, from four lines.
void fill_indices(const std::uint8_t* lines, Index width, Index bytes, int shift,
                  std::uint8_t* __restrict indices) {
  for (Index b = 0; b < bytes; b += 8) {
    std::uint64_t all = 0, word;
    for (int j = 0; j < 4; ++j) {
      std::memcpy(&word, lines + j * width + b, 8);
      all |= (word >> shift & 0x0303030303030303) << 2 * j;
    }
    std::memcpy(indices + b, &all, 8);
  }
}

// `totals` has `kRange` people for each place in a byte.
void sweep(const std::uint8_t* lines, Index width, Index bytes, const Values* values,
           Pack* __restrict totals) {
  Pack tables[kTables][256];
  std::uint8_t indices[kTables][kRange];
  for (Index t = 0; t < kTables; ++t) fill_table(values + 4 * t, tables[t]);
  for (int place = 0; place < 4; ++place, totals += kRange) {
    for (Index t = 0; t < kTables; ++t) {
      fill_indices(lines + 4 * t * width, width, bytes, 2 * place, indices[t]);
    }
    for (Index b = 0; b < bytes; ++b) {
      const auto at = [&](int t) { return tables[t][indices[t][b]]; };
      totals[b] += (at(0) + at(1)) + (at(2) + at(3));
    }
  }
}

}  // namespace

void people_sums(const Codes& codes, ConstView slopes, const double* means, View out,
                 ThreadPool& pool) {
  const Index width = line_bytes(codes.people), ranges = block_count(width, kRange);
  const Index groups = block_count(slopes.cols, kLanes);
  Aligned<Pack> totals(groups * ranges * 4 * kRange, 0.0);
  Aligned<std::uint8_t> lines(kChunkLines * width + 8);
  Aligned<Values> values(groups * kChunkLines);
  std::vector<std::optional<LineReader>> readers(pool.size());
  for_each_range(codes.count, kChunkLines, [&](Index first, Index count) {
    pool.progress().poll();
    pool.for_each(block_count(count, kReadLines), 0.1 * kReadLines * width, [&](Index j, int t) {
      if (!readers[t]) readers[t].emplace(codes);
      j *= kReadLines;
      readers[t]->read(first + j, std::min(kReadLines, count - j), lines.data() + j * width);
    });
    for (Index g = 0; g < groups; ++g) {
      for (Index j = 0; j < kChunkLines; ++j) {
        values[g * kChunkLines + j] =
            j < count ? values_of(slopes, first + j, g * kLanes, means[first + j])
                      : Values{{0.0, 0.0, 0.0, 0.0}};
      }
    }
    pool.for_each(groups * ranges, 0.3 * count * std::min(width, kRange), [&](Index task, int) {
      const Index g = task / ranges, start = task % ranges * kRange;
      for (Index j = 0; j < count; j += kSweepLines) {
        sweep(lines.data() + j * width + start, width, std::min(kRange, width - start),
              &values[g * kChunkLines + j], &totals[task * 4 * kRange]);
      }
    });
  });
  for (Index c = 0; c < out.cols; ++c) {
    for (Index i = 0; i < out.rows; ++i) {
      const Index byte = i / 4, task = c / kLanes * ranges + byte / kRange;
      double lanes[kLanes];
      simd::store(lanes, totals[(4 * task + i % 4) * kRange + byte % kRange]);
      out(i, c) = lanes[c % kLanes];
    }
  }
}

}  // namespace distboost::genotypes
