#include "trees/shapley.hpp"

#include <algorithm>
#include <bitset>
#include <functional>

#include "trees/shapley_draws.hpp"

namespace distboost::trees {

std::vector<int> features_of(const Gate& gate) {
  std::vector<int> features{gate.feature};
  for (const Tilt& tilt : gate.tilts) features.push_back(tilt.feature);
  return features;
}

namespace {

// A leaf costs two to the power of its players; below an oblique gate, for each pair of rows.
constexpr std::size_t kMostPlayers = 14, kMostIfOblique = 11;
// Once any tree must be drawn, so are those whose oblique paths have more, as that is quicker.
constexpr std::size_t kMostIfDrawing = 5;
// The oblique leaves' sets, times the background's rows: about a twentieth of a second for a row.
constexpr double kMostSets = 3e7;
// Few enough rows for a leaf's products to stay in the cache.
constexpr Index kRows = 32, kPairs = kRows * kRows;
constexpr std::size_t kTreesAtOnce = 64;

// Calls `visit` with each subset of these bits.
template <class Visit>
void for_each_subset(unsigned bits, Visit visit) {
  unsigned subset = 0;
  do visit(subset);
  while ((subset = (subset - bits) & bits));
}

struct Leaf {
  struct Turn {
    int split;
    std::vector<int> players;  // Of each of the gate's features.
    bool goes_right;

    bool is_oblique() const { return players.size() > 1; }
    // The share that takes this turn is from() + sign() times the share that goes right.
    double from() const { return goes_right ? 0 : 1; }
    double sign() const { return goes_right ? 1 : -1; }
  };
  // A player or a pair, by its bits in a set, and where its values go.
  struct Target {
    unsigned bits;
    double* values;
  };

  std::vector<Turn> path;
  std::vector<int> players;   // Ascending. Bit i of a set stands for the i-th.
  std::vector<double> means;  // Unless oblique, for each set: the background's mean product.
  std::vector<Target> targets;
  bool is_oblique = false;

  unsigned all() const { return (1u << players.size()) - 1; }
  unsigned bit(int player) const { return 1u << place_of(player, players); }

  bool is_too_wide(std::size_t most_if_oblique) const {
    std::size_t width = players.size();
    for (const Turn& turn : path) width = std::max(width, turn.players.size());
    return width > (is_oblique ? most_if_oblique : kMostPlayers);
  }
};

void include_player(int player, std::vector<int>& ascending) {
  const auto place = ascending.begin() + place_of(player, ascending);
  if (place == ascending.end() || *place != player) ascending.insert(place, player);
}

// Empty if the tree must be skipped.
std::vector<Leaf> find_leaves(const Tree& tree, const std::vector<int>& players) {
  std::vector<Leaf> leaves(1);
  for (const Split& split : tree.splits) {
    Leaf& left = leaves[split.leaf];
    Leaf::Turn turn{static_cast<int>(leaves.size()) - 1, features_of(split.gate), false};
    for (int& player : turn.players) {
      if ((player = players[player]) < 0) return {};
      include_player(player, left.players);
    }
    left.is_oblique |= turn.is_oblique();
    left.path.push_back(std::move(turn));
    Leaf right = left;
    right.path.back().goes_right = true;
    leaves.push_back(std::move(right));
  }
  return leaves;
}

// One tree on up to kRows rows.
class Block {
 public:
  void open(const Tree& tree, const std::vector<Column>& columns, Index first, Index rows) {
    shares_.assign(tree.splits.size() * kRows, 0.0);
    for (std::size_t j = 0; j < tree.splits.size(); ++j) {
      open_gate(tree.splits[j].gate, columns, first, rows, &shares_[j * kRows]);
    }
  }

  // For each set, kRows products of its players' factors. Oblique gates are in none of them.
  double* products(const Leaf& leaf) {
    products_.resize(std::max<std::size_t>(products_.size(), kRows << leaf.players.size()));
    std::fill_n(products_.data(), kRows, 1.0);
    for (std::size_t p = 0; p < leaf.players.size(); ++p) {
      double factor[kRows];
      std::fill_n(factor, kRows, 1.0);
      for (const Leaf::Turn& turn : leaf.path) {
        if (turn.is_oblique() || turn.players[0] != leaf.players[p]) continue;
        const double* share = &shares_[turn.split * kRows];
        const double from = turn.from(), sign = turn.sign();
        for (Index i = 0; i < kRows; ++i) factor[i] *= from + sign * share[i];
      }
      const Index known = kRows << p;
      for (double* set = products_.data(); set < products_.data() + known; set += kRows) {
        for (Index i = 0; i < kRows; ++i) set[known + i] = set[i] * factor[i];
      }
    }
    return products_.data();
  }

 private:
  std::vector<double> shares_, products_;
};

// One tree's oblique gates on each pair of up to kRows background rows and kRows explained ones.
class Pairs {
 public:
  void open(const Tree& tree, const ShapleyGame& game, Index first, Index rows, Index from,
            Index count) {
    count_ = count;
    shares_.resize(std::max(shares_.size(), tree.splits.size()));
    columns_ = game.rows;
    for (std::size_t j = 0; j < tree.splits.size(); ++j) {
      const Gate& gate = tree.splits[j].gate;
      if (gate.tilts.empty()) continue;
      const std::vector<int> features = features_of(gate);
      // Each feature's value in the background row, and then in the explained row.
      values_.assign(2 * kPairs * features.size(), 0.0);
      for (std::size_t f = 0; f < features.size(); ++f) {
        for (Index b = 0; b < count; ++b) {
          double* pair = &values_[2 * f * kPairs + b * kRows];
          std::fill_n(pair, kRows, game.background[features[f]].values[from + b]);
          std::copy_n(game.rows[features[f]].values + first, rows, pair + kPairs);
        }
      }
      shares_[j].resize(std::max<std::size_t>(shares_[j].size(), kPairs << features.size()));
      for_each_subset((1u << features.size()) - 1, [&](unsigned own) {
        for (std::size_t f = 0; f < features.size(); ++f) {
          columns_[features[f]].values = &values_[(2 * f + (own >> f & 1)) * kPairs];
        }
        open_gate(gate, columns_, 0, count * kRows, &shares_[j][own * kPairs]);
      });
    }
  }

  // For each set and explained row, adds the weighted sum over these background rows of the
  // oblique gates on the leaf's path times the background's `products` outside the set.
  void add(const Leaf& leaf, const double* products, const double* weights, double* sums) const {
    unsigned in_gates = 0;
    for (const Leaf::Turn& turn : leaf.path) {
      for (int player : turn.players) in_gates |= turn.is_oblique() ? leaf.bit(player) : 0;
    }
    for_each_subset(in_gates, [&](unsigned inside) {
      double passed[kPairs];
      for (Index b = 0; b < count_; ++b) std::fill_n(passed + b * kRows, kRows, weights[b]);
      for (const Leaf::Turn& turn : leaf.path) {
        if (turn.is_oblique()) pass(leaf, turn, inside, passed);
      }
      for_each_subset(leaf.all() ^ in_gates, [&](unsigned outside) {
        const unsigned set = inside | outside;
        add_weighted(products + (leaf.all() ^ set) * kRows, passed, sums + set * kRows);
      });
    });
  }

 private:
  void add_weighted(const double* __restrict factors, const double* __restrict passed,
                    double* __restrict sums) const {
    for (Index b = 0; b < count_; ++b) {
      for (Index i = 0; i < kRows; ++i) sums[i] += factors[b] * passed[b * kRows + i];
    }
  }

  static void multiply(Index count, double from, double sign, const double* __restrict shares,
                       double* __restrict passed) {
    for (Index i = 0; i < count * kRows; ++i) passed[i] *= from + sign * shares[i];
  }

  void pass(const Leaf& leaf, const Leaf::Turn& turn, unsigned set, double* passed) const {
    unsigned own = 0;
    for (std::size_t f = 0; f < turn.players.size(); ++f) {
      if (set & leaf.bit(turn.players[f])) own |= 1u << f;
    }
    multiply(count_, turn.from(), turn.sign(), &shares_[turn.split][own * kPairs], passed);
  }

  Index count_ = 0;
  std::vector<Column> columns_;
  std::vector<double> values_;
  // By split: kPairs shares for each set of the gate's features that come from the explained row.
  std::vector<std::vector<double>> shares_;
};

// What one thread works in.
struct Space {
  Block block;
  Pairs pairs;
  std::vector<std::vector<double>> means;  // By oblique leaf: for each set, kRows means.
};

void find_oblique_means(const Tree& tree, const std::vector<Leaf>& leaves, const ShapleyGame& game,
                        Index first, Index rows, Space& space) {
  if (std::none_of(leaves.begin(), leaves.end(), std::mem_fn(&Leaf::is_oblique))) return;
  space.means.resize(leaves.size());
  for (std::size_t j = 0; j < leaves.size(); ++j) {
    space.means[j].assign(leaves[j].is_oblique ? kRows << leaves[j].players.size() : 0, 0.0);
  }
  for_each_range(game.weights.rows, kRows, [&](Index from, Index count) {
    space.block.open(tree, game.background, from, count);
    space.pairs.open(tree, game, first, rows, from, count);
    for (std::size_t j = 0; j < leaves.size(); ++j) {
      if (!leaves[j].is_oblique) continue;
      space.pairs.add(leaves[j], space.block.products(leaves[j]), game.weights.values + from,
                      space.means[j].data());
    }
  });
}

void find_means(const Tree& tree, const ShapleyGame& game, Block& block,
                std::vector<Leaf>& leaves) {
  for (Leaf& leaf : leaves) leaf.means.assign(leaf.is_oblique ? 0 : leaf.all() + 1, 0.0);
  for_each_range(game.weights.rows, kRows, [&](Index first, Index rows) {
    block.open(tree, game.background, first, rows);
    double weights[kRows] = {};
    for (Index i = 0; i < rows; ++i) weights[i] = game.weights.values[first + i];
    for (Leaf& leaf : leaves) {
      const double* product = block.products(leaf);
      for (double& mean : leaf.means) {
        double sums[4] = {};
        for (Index i = 0; i < kRows; i += 4) {
          for (Index lane = 0; lane < 4; ++lane)
            sums[lane] += weights[i + lane] * product[i + lane];
        }
        mean += sums[0] + sums[1] + sums[2] + sums[3];
        product += kRows;
      }
    }
  });
}

bool can_be_exact(const std::vector<Tree>& trees, const ShapleyGame& game) {
  double sets = 0;
  for (const Tree& tree : trees) {
    for (const Leaf& leaf : find_leaves(tree, game.players)) {
      if (leaf.is_too_wide(kMostIfOblique)) return false;
      if (leaf.is_oblique) sets += leaf.all() + 1;
    }
  }
  return sets * game.weights.rows <= kMostSets;
}

// Without players if the tree is not to be drawn.
DrawnTree drawn_tree(const std::vector<Leaf>& leaves, std::size_t most_if_oblique,
                     std::uint64_t seed) {
  DrawnTree drawn{seed, {}, {}};
  bool is_too_wide = false;
  for (const Leaf& leaf : leaves) is_too_wide |= leaf.is_too_wide(most_if_oblique);
  if (!is_too_wide) return drawn;
  for (const Leaf& leaf : leaves) {
    for (int player : leaf.players) include_player(player, drawn.players);
  }
  drawn.targets.resize(drawn.players.size() * drawn.players.size());
  return drawn;
}

void find_targets(const ShapleyGame& game, Leaf& leaf, DrawnTree& drawn, ShapleyValues& out) {
  const int count = static_cast<int>(leaf.players.size());
  for (int a = 0; a < count; ++a) {
    for (int b = a + game.of_pairs; b < (game.of_pairs ? count : a + 1); ++b) {
      std::vector<double>& values = out.values[{leaf.players[a], leaf.players[b]}];
      values.resize(game.n_rows);
      if (drawn.players.empty()) {
        leaf.targets.push_back({1u << a | 1u << b, values.data()});
        continue;
      }
      const std::size_t line = place_of(leaf.players[a], drawn.players) * drawn.players.size();
      drawn.targets[line + place_of(leaf.players[b], drawn.players)] = values.data();
    }
  }
}

// A target's index is the mean of its difference over the sets of the m other players, where a
// set of s has the weight s! (m - s)! / (m + 1)!.
void add_leaf(const Leaf& leaf, int order, const double* worths, Index first, Index rows) {
  const int others = static_cast<int>(leaf.players.size()) - order;
  double weights[kMostPlayers] = {1.0 / (others + 1)};
  for (int s = 1; s <= others; ++s) weights[s] = weights[s - 1] * s / (others - s + 1);
  for (const Leaf::Target& target : leaf.targets) {
    double sums[kRows] = {};
    for (unsigned set = 0; set <= leaf.all(); ++set) {
      const std::bitset<kMostPlayers> absent = target.bits & ~set, beside = set & ~target.bits;
      const double weight = (absent.count() % 2 ? -1 : 1) * weights[beside.count()];
      for (Index i = 0; i < kRows; ++i) sums[i] += weight * worths[set * kRows + i];
    }
    for (Index i = 0; i < rows; ++i) target.values[first + i] += sums[i];
  }
}

// Adds to the targets' values in these rows. Returns the background's mean prediction.
double add_tree(const Tree& tree, const std::vector<Leaf>& leaves, const ShapleyGame& game,
                Index first, Index rows, Space& space) {
  find_oblique_means(tree, leaves, game, first, rows, space);
  space.block.open(tree, game.rows, first, rows);
  double base = 0;
  for (std::size_t j = 0; j < leaves.size(); ++j) {
    const Leaf& leaf = leaves[j];
    const double scale = tree.values[j] / game.weights.total;
    double* worths = space.block.products(leaf);
    for (unsigned set = 0; set <= leaf.all(); ++set) {
      for (Index i = set * kRows; i < (set + 1) * kRows; ++i) {
        worths[i] *= scale * (leaf.is_oblique ? space.means[j][i] : leaf.means[leaf.all() ^ set]);
      }
    }
    base += worths[0];
    if (!leaf.targets.empty()) add_leaf(leaf, 1 + game.of_pairs, worths, first, rows);
  }
  return base;
}

}  // namespace

ShapleyValues shapley_values(const std::vector<Tree>& trees, const ShapleyGame& game,
                             ThreadPool& pool) {
  ShapleyValues out;
  out.is_exact = can_be_exact(trees, game);
  const std::size_t most = out.is_exact ? kMostIfOblique : kMostIfDrawing;
  std::vector<Space> spaces(pool.size());
  for (std::size_t start = 0; start < trees.size(); start += kTreesAtOnce) {
    const Index count = static_cast<Index>(std::min(kTreesAtOnce, trees.size() - start));
    std::vector<std::vector<Leaf>> leaves(count);
    std::vector<DrawnTree> drawn(count);
    pool.for_each(count, 100.0 * game.weights.rows, [&](Index t, int thread) {
      leaves[t] = find_leaves(trees[start + t], game.players);
      drawn[t] = drawn_tree(leaves[t], most, game.seed + start + t);
      if (leaves[t].empty() || !drawn[t].players.empty()) return;
      find_means(trees[start + t], game, spaces[thread].block, leaves[t]);
    });
    for (Index t = 0; t < count; ++t) {
      if (leaves[t].empty()) out.skipped.push_back(static_cast<int>(start + t));
      for (Leaf& leaf : leaves[t]) find_targets(game, leaf, drawn[t], out);
    }
    // Draws gain from long blocks, whose length changes no result.
    const Index blocks = block_count(game.n_rows, kRows * pool.size());
    const Index length = out.is_exact ? kRows : std::clamp(blocks * kRows, kRows, kDrawnRows);
    pool.for_each(block_count(game.n_rows, length), 1e4 * count, [&](Index index, int thread) {
      const Index first = index * length, rows = std::min(length, game.n_rows - first);
      for (Index t = 0; t < count; ++t) {
        const Tree& tree = trees[start + t];
        double base = 0;
        if (!drawn[t].players.empty()) base = add_drawn(tree, drawn[t], game, first, rows);
        for (Index done = 0; done < rows && drawn[t].players.empty(); done += kRows) {
          const Index own = std::min(kRows, rows - done);
          base = add_tree(tree, leaves[t], game, first + done, own, spaces[thread]);
        }
        if (index == 0) out.base += base;
      }
    });
  }
  return out;
}

}  // namespace distboost::trees
