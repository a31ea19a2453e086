#include "trees/shapley_draws.hpp"

#include <algorithm>

namespace distboost::trees {
namespace {

constexpr Index kLeastOrders = 200, kSetsForPairs = 32;

// Steele, Lea and Flood's SplitMix64, in [0, 1).
double next_uniform(std::uint64_t& state) {
  std::uint64_t z = state += 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return static_cast<double>((z ^ z >> 31) >> 11) * 0x1p-53;
}

// Rows are padded to runs of this length, whose loops the compiler vectorises.
constexpr Index kRun = 8;

void add_difference(Index rows, double weight, const double* __restrict a,
                    const double* __restrict b, double* __restrict sums) {
  for (Index i = 0; i < rows / kRun * kRun; ++i) sums[i] += weight * (a[i] - b[i]);
}

void mix(Index rows, const double* __restrict shares, const double* __restrict left,
         const double* __restrict right, double* __restrict out) {
  for (Index i = 0; i < rows / kRun * kRun; ++i)
    out[i] = left[i] + shares[i] * (right[i] - left[i]);
}

// A tree on rows that take each player from the explained rows or from one background row. When a
// player changes sides, only its gates and the splits above them are computed again.
class MixedRows {
 public:
  MixedRows(const Tree& tree, const std::vector<int>& players, const ShapleyGame& game, Index first,
            Index rows)
      : tree_(tree), game_(game), rows_(block_count(rows, kRun) * kRun), columns_(game.rows) {
    const int splits = static_cast<int>(tree.splits.size());
    const int count = static_cast<int>(players.size());
    // Splits' values come first, then their shares, and then the leaves.
    slots_.resize(3 * splits + 1);
    reads_.resize(count * splits), below_.resize(count * splits), children_.resize(2 * splits);
    std::vector<int> top(splits + 1), is_read(columns_.size());
    for (int j = 0; j <= splits; ++j) {
      top[j] = 2 * splits + j;
      std::fill_n(slots_[top[j]].now(), kDrawnRows, tree.values[j]);
    }
    for (int j = splits - 1; j >= 0; --j) {
      const Split& split = tree.splits[j];
      for (int feature : features_of(split.gate)) {
        const int p = place_of(game.players[feature], players);
        reads_[p * splits + j] = below_[p * splits + j] = 1;
        if (is_read[feature]++) continue;
        features_.push_back({feature, p, {}, {}});
        std::copy_n(game.rows[feature].values + first, rows, features_.back().own);
      }
      children_[2 * j] = top[split.leaf], children_[2 * j + 1] = top[j + 1];
      top[split.leaf] = j;
      for (int child : {children_[2 * j], children_[2 * j + 1]}) {
        for (int p = 0; p < count && child < splits; ++p) {
          below_[p * splits + j] |= below_[p * splits + child];
        }
      }
    }
  }

  Index rows() const { return rows_; }
  const double* prediction() { return slots_[0].now(); }

  // Takes the players that are `own` from the explained rows, and the others from this row.
  void start(Index background, const std::vector<int>& own) {
    for (Source& source : features_) {
      std::fill_n(source.background, rows_, game_.background[source.feature].values[background]);
      point(source, own[source.player]);
    }
    for (int j = splits() - 1; j >= 0; --j) compute(j, true);
  }

  void flip(int player) {
    undo(player);
    for (int j = splits() - 1; j >= 0; --j) {
      if (below_[player * splits() + j]) compute(j, reads_[player * splits() + j]);
    }
  }

  // Takes back the last flip, whose inputs are still in the slots' other halves.
  void undo(int player) {
    for (Source& source : features_) {
      if (source.player != player) continue;
      point(source, columns_[source.feature].values == source.background);
    }
    for (int j = 0; j < splits(); ++j) {
      slots_[j].half ^= below_[player * splits() + j];
      slots_[splits() + j].half ^= reads_[player * splits() + j];
    }
  }

 private:
  struct Slot {
    double values[2][kDrawnRows];
    int half;
    double* now() { return values[half]; }
  };
  struct Source {
    int feature, player;
    double own[kDrawnRows], background[kDrawnRows];
  };

  int splits() const { return static_cast<int>(tree_.splits.size()); }

  void point(const Source& source, bool is_own) {
    columns_[source.feature].values = is_own ? source.own : source.background;
  }

  void compute(int j, bool opens) {
    double* shares = slots_[splits() + j].now();
    if (opens) open_gate(tree_.splits[j].gate, columns_, 0, rows_, shares);
    mix(rows_, shares, slots_[children_[2 * j]].now(), slots_[children_[2 * j + 1]].now(),
        slots_[j].now());
  }

  const Tree& tree_;
  const ShapleyGame& game_;
  Index rows_;
  std::vector<Column> columns_;
  std::vector<Source> features_;
  std::vector<Slot> slots_;
  // By player and split: whether its gate reads the player, and whether it or any below it does.
  std::vector<int> reads_, below_;
  std::vector<int> children_;  // The slots of each split's two parts.
};

// Each background row takes on the players in a drawn order, and then gives them back in that
// order, which is the reverse order's game. Together they are exact for interactions of two.
double sum_orders(MixedRows& mixed, int count, const Weights& weights, std::uint64_t random,
                  double* sums) {
  const Index copies = block_count(kLeastOrders / 2, weights.rows);
  std::vector<int> order(count), none(count);
  double base = 0, before[kDrawnRows];
  for (Index draw = 0; draw < copies * weights.rows; ++draw) {
    const double weight = weights.values[draw / copies] / weights.total / copies;
    for (int p = 0; p < count; ++p) {
      const int place = static_cast<int>(next_uniform(random) * (p + 1));
      order[p] = order[place], order[place] = p;
    }
    mixed.start(draw / copies, none);
    base += weight * mixed.prediction()[0];
    for (double sign : {0.5, -0.5}) {
      for (int p : order) {
        std::copy_n(mixed.prediction(), mixed.rows(), before);
        mixed.flip(p);
        add_difference(mixed.rows(), sign * weight, mixed.prediction(), before,
                       sums + (p * count + p) * kDrawnRows);
      }
    }
  }
  return base;
}

// Adds every pair's second difference at one set, where `own` tells its players.
void sum_differences(MixedRows& mixed, const DrawnTree& drawn, const std::vector<int>& own,
                     double* sums) {
  const int count = static_cast<int>(own.size());
  std::vector<double> singles(count * kDrawnRows);
  double neither[kDrawnRows];
  std::copy_n(mixed.prediction(), mixed.rows(), neither);
  for (int a = count - 1; a >= 0; --a) {
    mixed.flip(a);
    std::copy_n(mixed.prediction(), mixed.rows(), &singles[a * kDrawnRows]);
    for (int b = a + 1; b < count; ++b) {
      if (!drawn.targets[a * count + b]) continue;
      const double weight = (own[a] == own[b] ? 0.5 : -0.5) / kSetsForPairs;
      double* sum = sums + (a * count + b) * kDrawnRows;
      mixed.flip(b);
      add_difference(mixed.rows(), weight, mixed.prediction(), &singles[a * kDrawnRows], sum);
      add_difference(mixed.rows(), weight, neither, &singles[b * kDrawnRows], sum);
      mixed.undo(b);
    }
    mixed.flip(a);
  }
}

// By Owen's multilinear extension: a set holds each player with a uniform probability. That and
// the background rows are drawn systematically. With its complement a set is exact for interactions
// of three.
void sum_sets(MixedRows& mixed, const DrawnTree& drawn, const Weights& weights,
              std::uint64_t random, double* sums) {
  const double offset = next_uniform(random), turn = next_uniform(random);
  std::vector<int> own(drawn.players.size());
  double passed = weights.values[0];
  for (Index draw = 0, row = 0; draw < kSetsForPairs; ++draw) {
    const double place = (draw + offset) / kSetsForPairs * weights.total;
    while (passed <= place && row + 1 < weights.rows) passed += weights.values[++row];
    const double lattice = turn + 13.0 * draw / kSetsForPairs;
    const double chance = (lattice - static_cast<int>(lattice)) / 2;
    for (int& is_own : own) is_own = next_uniform(random) < chance;
    for (int side = 0; side < 2; ++side) {
      mixed.start(row, own);
      sum_differences(mixed, drawn, own, sums);
      for (int& is_own : own) is_own = !is_own;
    }
  }
}

}  // namespace

double add_drawn(const Tree& tree, const DrawnTree& drawn, const ShapleyGame& game, Index first,
                 Index rows) {
  MixedRows mixed(tree, drawn.players, game, first, rows);
  std::vector<double> sums(drawn.targets.size() * kDrawnRows);
  double base = 0;
  if (game.of_pairs) {
    sum_sets(mixed, drawn, game.weights, drawn.seed, sums.data());
  } else {
    const int count = static_cast<int>(drawn.players.size());
    base = sum_orders(mixed, count, game.weights, drawn.seed, sums.data());
  }
  for (std::size_t t = 0; t < drawn.targets.size(); ++t) {
    for (Index i = 0; i < rows && drawn.targets[t]; ++i) {
      drawn.targets[t][first + i] += sums[t * kDrawnRows + i];
    }
  }
  return base;
}

}  // namespace distboost::trees
