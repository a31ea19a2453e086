#include <cmath>
#include <optional>

#include "base/aligned.hpp"
#include "genotypes/products.hpp"
#include "simd/registers.hpp"

namespace distboost::genotypes {
namespace {

constexpr int kBytes = sizeof(simd::Bytes);

// What the codes 0, 1 and 2 stand for, from the lowest byte on.
using CodeValues = std::uint32_t;
constexpr CodeValues kCount = 0x010002, kMissing = 0x000100, kTwo = 0x000001;
// One vector of codes holds a block of people. A stretch of blocks fits its totals in 16 bits.
constexpr Index kBlock = 4 * kBytes, kStretch = 16;
// The registers hold so many totals, whose digits for a stretch stay in the first cache.
constexpr int kWidth = 10;
// A task has enough lines to use each stretch of digits often, and at least about these bytes.
constexpr Index kLeastLines = 32, kMostLines = 256, kTaskBytes = 1 << 18;

// The values in base 256 with signed digits. A digit that is zero for everybody is left out.
class Digits {
 public:
  struct Place {
    Index column;
    double unit;
  };

  Digits(ConstView values, const std::vector<int>& counts, double* totals)
      : blocks_(block_count(values.rows, kBlock)) {
    std::vector<std::int64_t> rest(values.rows);
    for (Index c = 0; c < values.cols; ++c) {
      const double* x = values.col(c);
      double largest = 1e-280;
      for (Index i = 0; i < values.rows; ++i) largest = std::max(largest, std::abs(x[i]));
      const double scale = std::ldexp(127, 8 * (counts[c] - 1)) / largest;
      std::int64_t total = 0;
      for (Index i = 0; i < values.rows; ++i) total += rest[i] = std::llrint(x[i] * scale);
      totals[c] = total / scale;
      for (int d = 0; d < counts[c]; ++d) take_digit(rest, {c, std::ldexp(1 / scale, 8 * d)});
    }
  }

  Index blocks() const { return blocks_; }
  const std::vector<Place>& places() const { return places_; }

  // The digits from `first` on, `width` of them side by side for each quarter of each block.
  Aligned<std::int8_t> interleaved(int first, int width) const {
    Aligned<std::int8_t> out(blocks_ * kBlock * width);
    for (Index quarter = 0; quarter < 4 * blocks_; ++quarter) {
      for (int d = 0; d < width; ++d) {
        const std::int8_t* from = &digits_[first + d][quarter / 4 * kBlock + quarter % 4];
        for (int b = 0; b < kBytes; ++b) out[(quarter * width + d) * kBytes + b] = from[4 * b];
      }
    }
    return out;
  }

 private:
  void take_digit(std::vector<std::int64_t>& rest, Place place) {
    std::vector<std::int8_t> digit(blocks_ * kBlock);
    int any = 0;
    for (std::size_t i = 0; i < rest.size(); ++i) {
      const int own = static_cast<int>((rest[i] + 128) & 255) - 128;
      any |= digit[i] = own;
      rest[i] = (rest[i] - own) / 256;
    }
    if (!any) return;
    digits_.push_back(std::move(digit));
    places_.push_back(place);
  }

  Index blocks_;
  std::vector<std::vector<std::int8_t>> digits_;
  std::vector<Place> places_;
};

template <int kDigits>
void add_stretch(const std::uint8_t* codes, Index blocks, CodeValues values,
                 const std::int8_t* digits, std::int64_t* sums) {
  simd::ByteTotals totals[kDigits];
  for (Index block = 0; block < blocks; ++block) {
    const simd::Bytes own = simd::load_as<simd::Bytes>(codes + block * kBytes);
    for (int shift = 0; shift < 8; shift += 2) {
      const simd::Bytes x = simd::decode(own, shift, values);
      for (int d = 0; d < kDigits; ++d, digits += kBytes) simd::add_products(totals[d], x, digits);
    }
  }
  for (int d = 0; d < kDigits; ++d) sums[d] += simd::sum(totals[d]);
}

bool has_missing(const std::uint8_t* codes, Index bytes) {
  std::uint64_t found = 0;
  for (Index b = 0; b < bytes; b += 8) {
    std::uint64_t word;
    std::memcpy(&word, codes + b, 8);
    found |= word & ~(word >> 1);
  }
  return found & 0x5555555555555555;
}

struct Group {
  int first;
  bool has_twos;
  decltype(&add_stretch<1>) add;
  Aligned<std::int8_t> digits;
  int width;
};

std::vector<Group> groups_of(const Digits& digits, Index columns_with_twos) {
  const auto& places = digits.places();
  const int count = places.size();
  const int with_twos = std::count_if(places.begin(), places.end(),
                                      [=](auto own) { return own.column < columns_with_twos; });
  std::vector<Group> groups;
  const auto add = [&](int first, auto width) {
    groups.push_back(
        {first, first < with_twos, add_stretch<width>, digits.interleaved(first, width), width});
  };
  in_groups<kWidth>(with_twos, add);
  in_groups<kWidth>(count, add, with_twos);
  return groups;
}

struct Scratch {
  std::optional<LineReader> reader;
  Aligned<std::uint8_t> lines;
  std::vector<std::int64_t> sums;
};

}  // namespace

void variant_sums(const Codes& codes, ConstView values, const std::vector<int>& counts,
                  const VariantSums& out, ThreadPool& pool) {
  const Digits digits(values, counts, out.totals);
  const std::vector<Group> groups = groups_of(digits, out.twos.cols);
  const Index width = line_bytes(codes.people), places = digits.places().size();
  const Index most = std::clamp(kTaskBytes / width, kLeastLines, kMostLines);
  std::vector<Scratch> scratch(pool.size());
  const double cost = most * width * (0.1 + 0.02 * places);
  pool.for_each(block_count(codes.count, most), cost, [&](Index task, int thread) {
    auto& reader = scratch[thread].reader;
    auto& lines = scratch[thread].lines;
    auto& sums = scratch[thread].sums;
    if (!reader) reader.emplace(codes);
    const Index first = task * most, count = std::min(most, codes.count - first);
    // A line's last block runs into the next line, where every digit is zero.
    lines.resize(most * width + kBytes);
    reader->read(first, count, lines.data());
    sums.assign(3 * count * places, 0);
    for_each_range(digits.blocks(), kStretch, [&](Index block, Index blocks) {
      const std::uint8_t* start = lines.data() + block * kBytes;
      bool is_gappy[kMostLines];
      for (Index j = 0; j < count; ++j)
        is_gappy[j] = has_missing(start + j * width, blocks * kBytes);
      for (const Group& group : groups) {
        const std::int8_t* own = group.digits.data() + block * kBlock * group.width;
        for (Index j = 0; j < count; ++j) {
          std::int64_t* to = sums.data() + 3 * j * places + group.first;
          group.add(start + j * width, blocks, kCount, own, to);
          if (is_gappy[j]) group.add(start + j * width, blocks, kMissing, own, to + places);
          if (group.has_twos) group.add(start + j * width, blocks, kTwo, own, to + 2 * places);
        }
      }
    });
    const View kinds[] = {out.counts, out.missing, out.twos};
    for (int kind = 0; kind < 3; ++kind) {
      const View to = kinds[kind].middle_rows(first, count);
      for (Index c = 0; c < to.cols; ++c) std::fill_n(to.col(c), count, 0.0);
      for (Index d = 0; d < places; ++d) {
        const auto [column, unit] = digits.places()[d];
        for (Index j = 0; column < to.cols && j < count; ++j) {
          to(j, column) += unit * sums[(3 * j + kind) * places + d];
        }
      }
    }
  });
}

}  // namespace distboost::genotypes
