#include <pybind11/stl.h>

#include "bindings/convert.hpp"
#include "likelihood/constrained.hpp"
#include "likelihood/linked_margin.hpp"
#include "likelihood/observed.hpp"
#include "likelihood/truncated.hpp"

namespace distboost {
namespace {

// Checks the shapes, and calls `work(first row, prepared, eta, cache)` for each block of rows.
template <class Work>
void for_each_block(const Likelihood& likelihood, ConstView response, ConstView eta, Work work) {
  require(response.cols == likelihood.response_columns(), "the response has the wrong columns");
  require(eta.cols == likelihood.parameters(), "eta needs a column for each parameter");
  require(eta.rows == response.rows, "eta needs a row for each row of the response");
  const Index size = likelihood.block_rows(eta.rows);
  const int prepared_columns = likelihood.prepared_columns();
  std::vector<double> scratch(size * (prepared_columns + likelihood.cache_columns()));
  Progress progress = python_progress(Py_None);
  const py::gil_scoped_release released;
  for_each_range(eta.rows, size, [&](Index first, Index rows) {
    const View prepared{scratch.data(), rows, prepared_columns, size};
    const View cache{prepared.col(prepared_columns), rows, likelihood.cache_columns(), size};
    likelihood.prepare(response.middle_rows(first, rows), prepared);
    work(first, prepared, eta.middle_rows(first, rows), cache);
    progress.poll();
  });
}

py::tuple evaluate(const Likelihood& likelihood, const Array<double>& response,
                   const Array<double>& predictors) {
  const ConstView eta = view(predictors);
  Array<double> values(eta.rows), scores({eta.rows, eta.cols}), curvatures({eta.rows, eta.cols});
  double* value = values.mutable_data();
  const View score = mutable_view(scores), curvature = mutable_view(curvatures);
  for_each_block(likelihood, view(response), eta,
                 [&](Index first, ConstView prepared, ConstView block, View cache) {
                   likelihood.derivatives(prepared, block, kAllMoved, cache,
                                          {value + first, score.middle_rows(first, block.rows),
                                           curvature.middle_rows(first, block.rows)});
                 });
  return py::make_tuple(values, scores, curvatures);
}

Array<double> log_likelihood(const Likelihood& likelihood, const Array<double>& response,
                             const Array<double>& predictors) {
  Array<double> values(view(predictors).rows);
  double* value = values.mutable_data();
  for_each_block(likelihood, view(response), view(predictors),
                 [&](Index first, ConstView prepared, ConstView block, View cache) {
                   likelihood.log_likelihood(prepared, block, kAllMoved, cache, value + first);
                 });
  return values;
}

py::tuple locate(const Margin& margin, const Array<double>& response,
                 const Array<double>& predictors, bool normal_score) {
  const ConstView eta = view(predictors);
  Array<double> places(eta.rows), slopes({eta.rows, eta.cols});
  std::vector<double> unused(eta.rows * (1 + eta.cols));
  double* place = places.mutable_data();
  const View slope = mutable_view(slopes);
  const Coordinate coordinate = normal_score ? Coordinate::kNormalScore : Coordinate::kLogit;
  for_each_block(
      margin, view(response), eta, [&](Index first, ConstView prepared, ConstView block, View) {
        const View score{unused.data() + block.rows, block.rows, eta.cols, block.rows};
        margin.locate(
            prepared, block, coordinate,
            {{unused.data(), score, {}}, place + first, slope.middle_rows(first, block.rows)});
      });
  return py::make_tuple(places, slopes);
}

// The two ends, and their slopes.
py::tuple span(const ObservedMargin& margin, const Array<double>& response,
               const Array<double>& predictors) {
  const ConstView eta = view(predictors);
  Array<double> ends({eta.rows, Index{2}}), below({eta.rows, eta.cols}),
      above({eta.rows, eta.cols});
  Table own(eta.rows, 1 + eta.cols);
  const View end = mutable_view(ends), lower = mutable_view(below), upper = mutable_view(above);
  for_each_block(margin, view(response), eta,
                 [&](Index first, ConstView prepared, ConstView block, View) {
                   const auto part = [&](View all) { return all.middle_rows(first, block.rows); };
                   margin.span(prepared, block,
                               {{own.col(0), part(own.view().middle_cols(1, eta.cols)), {}},
                                part(end).col(0),
                                part(end).col(1),
                                part(lower),
                                part(upper)});
                 });
  return py::make_tuple(ends, below, above);
}

std::shared_ptr<ObservedMargin> observed_margin(std::shared_ptr<Margin> margin,
                                                std::tuple<double, double, bool, bool, bool> range,
                                                std::array<int, 4> columns) {
  require(margin != nullptr, "expected a margin");
  const auto [least, greatest, is_discrete, at_least, at_greatest] = range;
  return std::make_shared<ObservedMargin>(
      std::move(margin), Range{least, greatest, is_discrete, at_least, at_greatest},
      ResponseColumns{columns[0], columns[1], columns[2], columns[3]});
}

std::shared_ptr<Likelihood> truncated_likelihood(std::shared_ptr<Likelihood> seen,
                                                 std::shared_ptr<Likelihood> window) {
  require(seen && window, "expected two likelihoods");
  return std::make_shared<TruncatedLikelihood>(std::move(seen), std::move(window));
}

std::shared_ptr<Likelihood> constrained_likelihood(std::shared_ptr<Likelihood> clamped,
                                                   const Array<double>& information) {
  const ConstView rows = view(information);
  require(clamped && rows.rows == clamped->parameters() && rows.cols == 2,
          "expected a likelihood, and a value for each of its hard bounds");
  std::vector<PredictorBounds> bounds = bounds_of(*clamped);
  for (Index k = 0; k < rows.rows; ++k) {
    bounds[k].lower_information = rows(k, 0), bounds[k].upper_information = rows(k, 1);
  }
  return std::make_shared<ConstrainedLikelihood>(std::move(clamped), std::move(bounds));
}

}  // namespace

void bind_likelihoods(py::module_& module) {
  py::class_<Likelihood, std::shared_ptr<Likelihood>>(module, "Likelihood", py::module_local())
      .def("evaluate", evaluate, py::arg("response"), py::arg("eta"))
      .def("log_likelihood", log_likelihood, py::arg("response"), py::arg("eta"));
  py::class_<Margin, Likelihood, std::shared_ptr<Margin>>(module, "Margin", py::module_local())
      .def("locate", locate, py::arg("response"), py::arg("eta"), py::arg("normal_score"));
  py::class_<ObservedMargin, Likelihood, std::shared_ptr<ObservedMargin>>(module, "ObservedMargin",
                                                                          py::module_local())
      .def("span", span, py::arg("response"), py::arg("eta"));
  module.def("observed_margin", &observed_margin);
  module.def("truncated_likelihood", &truncated_likelihood);
  module.def("constrained_likelihood", &constrained_likelihood);
  module.def("margin", [](const std::string& family, const std::vector<std::string>& links,
                          const std::vector<std::string>& scales, const Array<double>& bounds) {
    return make_margin(family, links, scales, to_bounds(bounds));
  });
}

}  // namespace distboost
