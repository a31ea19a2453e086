#include "trees/shapley.hpp"

#include <algorithm>
#include <bitset>

namespace distboost::trees {
namespace {

// A leaf costs two to the power of its players.
constexpr int kMostPlayers = 14;
// Few enough rows for a leaf's products to stay in the cache.
constexpr Index kRows = 32;
constexpr std::size_t kTreesAtOnce = 64;

// -1 for a gate that reads several.
int single_feature(const Gate& gate) { return gate.tilts.empty() ? gate.feature : -1; }

struct Leaf {
  struct Turn {
    int split, player;
    bool goes_right;
  };
  // A player or a pair, by its bits in a set, and where its values go.
  struct Target {
    unsigned bits;
    double* values;
  };

  std::vector<Turn> path;
  std::vector<int> players;   // Ascending. Bit i of a set stands for the i-th.
  std::vector<double> means;  // For each set: the value times the background's mean product.
  std::vector<Target> targets;
};

// Empty if the tree must be skipped.
std::vector<Leaf> find_leaves(const Tree& tree, const std::vector<int>& players) {
  std::vector<Leaf> leaves(1);
  for (const Split& split : tree.splits) {
    const int feature = single_feature(split.gate), j = static_cast<int>(leaves.size()) - 1;
    if (feature < 0 || players[feature] < 0) return {};
    Leaf& left = leaves[split.leaf];
    const int player = players[feature];
    const auto place = std::lower_bound(left.players.begin(), left.players.end(), player);
    if (place == left.players.end() || *place != player) left.players.insert(place, player);
    if (left.players.size() > kMostPlayers) return {};
    left.path.push_back({j, player, false});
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

  // For each set, kRows products of its players' factors.
  const double* products(const Leaf& leaf) {
    products_.resize(std::max<std::size_t>(products_.size(), kRows << leaf.players.size()));
    std::fill_n(products_.data(), kRows, 1.0);
    for (std::size_t p = 0; p < leaf.players.size(); ++p) {
      double factor[kRows];
      std::fill_n(factor, kRows, 1.0);
      for (const Leaf::Turn& turn : leaf.path) {
        if (turn.player != leaf.players[p]) continue;
        const double* share = &shares_[turn.split * kRows];
        const double from = turn.goes_right ? 0 : 1, sign = turn.goes_right ? 1 : -1;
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

void find_means(const Tree& tree, const ShapleyGame& game, Block& block,
                std::vector<Leaf>& leaves) {
  for (Leaf& leaf : leaves) leaf.means.assign(std::size_t{1} << leaf.players.size(), 0.0);
  for_each_range(game.weights.rows, kRows, [&](Index first, Index rows) {
    block.open(tree, game.background, first, rows);
    double weights[kRows] = {};
    for (Index i = 0; i < rows; ++i) weights[i] = game.weights.values[first + i];
    for (std::size_t j = 0; j < leaves.size(); ++j) {
      const double* product = block.products(leaves[j]);
      const double scale = tree.values[j] / game.weights.total;
      for (double& mean : leaves[j].means) {
        double sums[4] = {};
        for (Index i = 0; i < kRows; i += 4) {
          for (Index lane = 0; lane < 4; ++lane)
            sums[lane] += weights[i + lane] * product[i + lane];
        }
        mean += scale * (sums[0] + sums[1] + sums[2] + sums[3]);
        product += kRows;
      }
    }
  });
}

void find_targets(const ShapleyGame& game, Leaf& leaf, ShapleyValues& out) {
  const int count = static_cast<int>(leaf.players.size());
  for (int a = 0; a < count; ++a) {
    for (int b = a + game.of_pairs; b < (game.of_pairs ? count : a + 1); ++b) {
      std::vector<double>& values = out.values[{leaf.players[a], leaf.players[b]}];
      values.resize(game.n_rows);
      leaf.targets.push_back({1u << a | 1u << b, values.data()});
    }
  }
}

// A target's index is the mean of its difference over the sets of the m other players, where a
// set of s has the weight s! (m - s)! / (m + 1)!.
void add_leaf(const Leaf& leaf, int order, const double* products, Index first, Index rows) {
  const int others = static_cast<int>(leaf.players.size()) - order;
  double weights[kMostPlayers] = {1.0 / (others + 1)};
  for (int s = 1; s <= others; ++s) weights[s] = weights[s - 1] * s / (others - s + 1);
  const unsigned all = static_cast<unsigned>(leaf.means.size()) - 1;
  for (const Leaf::Target& target : leaf.targets) {
    double sums[kRows] = {};
    for (unsigned set = 0; set <= all; ++set) {
      const std::bitset<kMostPlayers> absent = target.bits & ~set, beside = set & ~target.bits;
      const double weight =
          (absent.count() % 2 ? -1 : 1) * weights[beside.count()] * leaf.means[all ^ set];
      for (Index i = 0; i < kRows; ++i) sums[i] += weight * products[set * kRows + i];
    }
    for (Index i = 0; i < rows; ++i) target.values[first + i] += sums[i];
  }
}

}  // namespace

ShapleyValues shapley_values(const std::vector<Tree>& trees, const ShapleyGame& game,
                             ThreadPool& pool) {
  ShapleyValues out;
  std::vector<Block> blocks(pool.size());
  for (std::size_t start = 0; start < trees.size(); start += kTreesAtOnce) {
    const Index count = static_cast<Index>(std::min(kTreesAtOnce, trees.size() - start));
    std::vector<std::vector<Leaf>> leaves(count);
    pool.for_each(count, 100.0 * game.weights.rows, [&](Index t, int thread) {
      leaves[t] = find_leaves(trees[start + t], game.players);
      if (!leaves[t].empty()) find_means(trees[start + t], game, blocks[thread], leaves[t]);
    });
    for (Index t = 0; t < count; ++t) {
      if (leaves[t].empty()) out.skipped.push_back(static_cast<int>(start + t));
      for (Leaf& leaf : leaves[t]) {
        out.base += leaf.means.back();
        find_targets(game, leaf, out);
      }
    }
    pool.for_each(block_count(game.n_rows, kRows), 1e4 * count, [&](Index index, int thread) {
      const Index first = index * kRows, rows = std::min(kRows, game.n_rows - first);
      for (Index t = 0; t < count; ++t) {
        blocks[thread].open(trees[start + t], game.rows, first, rows);
        for (const Leaf& leaf : leaves[t]) {
          if (leaf.targets.empty()) continue;
          add_leaf(leaf, 1 + game.of_pairs, blocks[thread].products(leaf), first, rows);
        }
      }
    });
  }
  return out;
}

}  // namespace distboost::trees
