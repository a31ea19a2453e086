#include <pybind11/stl.h>

#include <limits>
#include <numeric>

#include "bindings/convert.hpp"
#include "fit/tree_booster.hpp"
#include "likelihood/robust.hpp"
#include "trees/shapley.hpp"

namespace distboost {
namespace {

using namespace trees;
using Columns = std::vector<Array<double>>;

// `ranges` has a row per feature: its lower and upper end, and its number of levels.
std::vector<Column> read_columns(const Columns& values, const Array<double>& ranges, Index rows) {
  const ConstView range = view(ranges);
  require(range.rows == static_cast<Index>(values.size()) && range.cols == 3,
          "expected two ends and a count of levels for each feature");
  std::vector<Column> columns;
  for (Index j = 0; j < range.rows; ++j) {
    require(values[j].size() == rows, "expected a value of each feature for each row");
    require(range(j, 0) <= range(j, 1) && range(j, 2) >= 0 && range(j, 2) < 1e9,
            "a feature's range is invalid");
    columns.push_back(
        {values[j].data(), static_cast<Index>(range(j, 2)), range(j, 0), range(j, 1)});
  }
  return columns;
}

py::dict write_trees(const std::vector<Tree>& trees) {
  std::vector<std::int32_t> parameter, size, leaf, feature, tilts, tilt_feature;
  std::vector<double> value, centre, width, missing, gain_share;
  std::vector<double> tilt_centre, tilt_width, tilt_gain_share;
  std::vector<std::uint8_t> shares;
  for (const Tree& tree : trees) {
    parameter.push_back(tree.parameter);
    size.push_back(static_cast<std::int32_t>(tree.splits.size()));
    value.insert(value.end(), tree.values.begin(), tree.values.end());
    for (const Split& split : tree.splits) {
      leaf.push_back(split.leaf);
      gain_share.push_back(split.risk_reduction);
      feature.push_back(split.gate.feature);
      centre.push_back(split.gate.centre);
      width.push_back(split.gate.width);
      missing.push_back(split.gate.missing);
      shares.insert(shares.end(), split.gate.shares.begin(), split.gate.shares.end());
      tilts.push_back(static_cast<std::int32_t>(split.gate.tilts.size()));
      for (const Tilt& tilt : split.gate.tilts) {
        tilt_feature.push_back(tilt.feature);
        tilt_centre.push_back(tilt.centre);
        tilt_width.push_back(tilt.width);
        tilt_gain_share.push_back(tilt.risk_reduction);
      }
    }
  }
  py::dict out;
  out["parameter"] = to_array(parameter);
  out["size"] = to_array(size);
  out["value"] = to_array(value);
  out["leaf"] = to_array(leaf);
  out["feature"] = to_array(feature);
  out["centre"] = to_array(centre);
  out["width"] = to_array(width);
  out["missing"] = to_array(missing);
  out["gain_share"] = to_array(gain_share);
  out["shares"] = to_array(shares);
  out["tilts"] = to_array(tilts);
  out["tilt_feature"] = to_array(tilt_feature);
  out["tilt_centre"] = to_array(tilt_centre);
  out["tilt_width"] = to_array(tilt_width);
  out["tilt_gain_share"] = to_array(tilt_gain_share);
  return out;
}

// Reads one of a forest's arrays from its start, and refuses to pass its end.
template <class T>
class Reader {
 public:
  Reader(py::handle forest, const char* name) : array_(forest.attr(name).cast<Array<T>>()) {}
  bool is_done() const { return position_ == array_.size(); }
  const T* take(Index count) {
    require(count >= 0 && count <= array_.size() - position_, "the trees' arrays do not match");
    position_ += count;
    return array_.data() + position_ - count;
  }
  T next() { return *take(1); }
  T next_below(Index end) {
    const T index = next();
    require(index >= 0 && index < end, "an index in the trees is out of range");
    return index;
  }

 private:
  Array<T> array_;
  Index position_ = 0;
};

std::vector<Tree> read_trees(py::handle forest, const std::vector<Column>& columns,
                             Index parameters) {
  Reader<std::int32_t> parameter(forest, "parameter"), size(forest, "size"), leaf(forest, "leaf"),
      feature(forest, "feature"), tilts(forest, "tilts"), tilt_feature(forest, "tilt_feature");
  Reader<double> value(forest, "value"), centre(forest, "centre"), width(forest, "width"),
      missing(forest, "missing"), tilt_centre(forest, "tilt_centre"),
      tilt_width(forest, "tilt_width");
  Reader<std::uint8_t> shares(forest, "shares");
  std::vector<Tree> trees;
  while (!parameter.is_done()) {
    Tree& tree = trees.emplace_back();
    tree.parameter = parameter.next_below(parameters);
    const Index splits = size.next_below(kMostSplits + 1);
    const double* values = value.take(splits + 1);
    tree.values.assign(values, values + splits + 1);
    for (Index j = 0; j < splits; ++j) {
      Gate gate{feature.next_below(static_cast<Index>(columns.size())),
                centre.next(),
                width.next(),
                missing.next(),
                {}};
      if (const Column& column = columns[gate.feature]; column.levels > 0) {
        const std::uint8_t* table = shares.take(column.slots());
        gate.shares.assign(table, table + column.slots());
      }
      for (Index left = tilts.next_below(static_cast<Index>(columns.size())); left > 0; --left) {
        gate.tilts.push_back({tilt_feature.next_below(static_cast<Index>(columns.size())),
                              tilt_centre.next(), tilt_width.next(), 0});
      }
      tree.splits.push_back({leaf.next_below(j + 1), std::move(gate), 0});
    }
  }
  return trees;
}

Array<double> predict_trees(py::handle forest, const Columns& values, const Array<double>& ranges,
                            Index rows, Index parameters, int threads) {
  const std::vector<Column> columns = read_columns(values, ranges, rows);
  const std::vector<Tree> trees = read_trees(forest, columns, parameters);
  Array<double> result({rows, parameters});
  const View eta = mutable_view(result);
  std::fill_n(eta.data, rows * parameters, 0.0);
  Progress progress = python_progress(py::none());
  {
    const py::gil_scoped_release release;
    ThreadPool pool(threads, progress);
    add_trees(trees, columns, eta, pool);
  }
  return result;
}

// The fields of ShapleyValues.
py::tuple explain_trees(py::handle forest, const Columns& values, const Columns& background,
                        const Array<double>& ranges, Index rows, const Array<double>& weights,
                        const std::vector<int>& players, bool of_pairs, std::uint64_t seed,
                        int threads) {
  const double total = std::accumulate(weights.data(), weights.data() + weights.size(), 0.0);
  require(players.size() == values.size() && total > 0, "expected players and a background");
  const ShapleyGame game{read_columns(values, ranges, rows),
                         read_columns(background, ranges, weights.size()),
                         rows,
                         {weights.data(), weights.size(), total},
                         players,
                         of_pairs,
                         seed};
  const std::vector<Tree> trees = read_trees(forest, game.rows, std::numeric_limits<int>::max());
  Progress progress = python_progress(py::none());
  ShapleyValues out;
  {
    const py::gil_scoped_release release;
    ThreadPool pool(threads, progress);
    out = shapley_values(trees, game, pool);
  }
  py::dict shares;
  for (const auto& [pair, own] : out.values) shares[py::cast(pair)] = to_array(own);
  return py::make_tuple(out.base, shares, out.skipped, out.is_exact);
}

// The robust risk, and each row's weight in its scores.
py::tuple robust_rows(const Array<double>& values, const Array<double>& weights, double floor) {
  require(values.size() == weights.size(), "there must be one weight for each row");
  Array<double> influence(values.size());
  const auto keep = [out = influence.mutable_data()](auto at, simd::Pack x) { at.store(out, x); };
  const double risk = robust_risk(values.data(), weights.data(), values.size(), floor, keep);
  return py::make_tuple(risk, influence);
}

// A booster with threads of its own, which last for one fit.
struct RunningBooster {
  Progress progress = python_progress(Py_None);
  ThreadPool pool;
  TreeBooster booster;

  RunningBooster(std::shared_ptr<const Likelihood> likelihood, const TrainingData& data,
                 std::uint64_t seed, int threads)
      : pool(threads, progress), booster(std::move(likelihood), data, seed, pool) {}
};

std::unique_ptr<RunningBooster> make_booster(
    std::shared_ptr<Likelihood> likelihood, const Columns& values, const Array<double>& ranges,
    const Array<double>& response, const Array<double>& weights, const Array<double>& eta,
    const Array<Index>& order, const std::vector<Index>& fold_ends,
    std::vector<std::vector<int>> usable, double floor, double held_out_floor, bool are_peers,
    std::uint64_t seed, int threads, std::vector<std::vector<int>> directions) {
  require(likelihood != nullptr, "expected a likelihood");
  const Index rows = weights.size();
  const TrainingData data{read_columns(values, ranges, rows),
                          read_sample(*likelihood, response, weights, eta),
                          view(eta),
                          {order.data(), order.data() + order.size()},
                          fold_ends,
                          std::move(usable),
                          floor,
                          held_out_floor,
                          are_peers,
                          std::move(directions)};
  require(data.directions.empty() || data.directions.size() == data.usable.size(),
          "expected directions for each parameter");
  for (const std::vector<int>& own : data.directions) {
    require(own.size() == values.size(), "expected a direction for each feature");
  }
  require(static_cast<Index>(data.usable.size()) == data.eta.cols,
          "expected features for each parameter");
  require(!fold_ends.empty() && fold_ends[0] > 0 && fold_ends.back() <= order.size() &&
              std::is_sorted(fold_ends.begin(), fold_ends.end(), std::less_equal<>()),
          "expected a training row in each fold");
  for (const Index row : data.order) require(row >= 0 && row < rows, "a row is out of range");
  for (const std::vector<int>& features : data.usable) {
    for (const int j : features) {
      require(j >= 0 && j < static_cast<int>(values.size()), "a feature is out of range");
    }
  }
  const py::gil_scoped_release release;
  return std::make_unique<RunningBooster>(std::move(likelihood), data, seed, threads);
}

// For each parameter: the fields of its UpdateReport.
std::vector<std::array<double, 4>> run_round(
    RunningBooster& self, double nu, Index batch_size, std::vector<int> most_splits,
    std::tuple<float, float, float, float, int, float, float> penalty,
    std::vector<double> independence) {
  require(
      nu > 0 && batch_size > 0 && static_cast<int>(most_splits.size()) == self.booster.parameters(),
      "expected a step length, a batch size and a count of splits for each parameter");
  for (const int splits : most_splits)
    require(splits >= kLinked && splits <= kMostSplits, "too many splits");
  require(most_splits[0] != kLinked, "the first parameter has none before it");
  std::vector<std::array<double, 4>> rows;
  require(independence.size() < most_splits.size(), "too many parameters of dependence");
  const RoundSettings settings{
      nu, batch_size, std::move(most_splits),
      std::apply([](auto... each) { return SplitPenalty{each...}; }, penalty),
      std::move(independence)};
  for (const UpdateReport& report : self.booster.round(settings)) {
    rows.push_back({report.gain, report.held_out_risk, report.batch_risk, report.batch_gain});
  }
  return rows;
}

}  // namespace

void bind_trees(py::module_& module) {
  using Unlocked = py::call_guard<py::gil_scoped_release>;
  module.attr("MOST_SPLITS") = kMostSplits;
  module.attr("FROZEN") = kFrozen;
  module.attr("LINKED") = kLinked;
  module.def("robust_risk", &robust_rows);
  module.def("predict_trees", &predict_trees);
  module.def("explain_trees", &explain_trees);
  py::class_<RunningBooster>(module, "TreeBooster", py::module_local())
      .def(py::init(&make_booster))
      .def("round", &run_round, Unlocked())
      .def(
          "held_out_risk", [](RunningBooster& self) { return self.booster.held_out_risk(); },
          Unlocked())
      .def("take_trees",
           [](RunningBooster& self) { return write_trees(self.booster.take_trees()); });
}

}  // namespace distboost
