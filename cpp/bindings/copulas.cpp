#include <pybind11/stl.h>

#include "bindings/convert.hpp"
#include "copulas/rectangle.hpp"
#include "likelihood/copula_likelihood.hpp"
#include "likelihood/observed_copula.hpp"

namespace distboost {
namespace {

std::shared_ptr<Likelihood> copula_likelihood(const std::string& name,
                                              const std::array<std::shared_ptr<Margin>, 2>& margins,
                                              std::array<bool, 2> reflected,
                                              const Array<double>& bounds) {
  return std::make_shared<CopulaLikelihood>(copulas::copula_named(name), margins, reflected,
                                            to_bounds(bounds));
}

std::shared_ptr<Likelihood> observed_copula(
    const std::string& name, const std::array<std::shared_ptr<ObservedMargin>, 2>& margins,
    std::array<bool, 2> reflected, const Array<double>& bounds) {
  return make_observed_copula(copulas::copula_named(name), margins, reflected, to_bounds(bounds));
}

// Calls `work(copula, rows, results)` on blocks of `table`, whose last columns are the predictors.
template <class Work>
Array<double> copula_rows(const std::string& name, const Array<double>& table, int logits,
                          bool has_slopes, Work work) {
  const copulas::Copula copula = copulas::copula_named(name);
  const ConstView in = view(table);
  require(in.cols == logits + copula.predictors, "expected the logits and the copula's predictors");
  Array<double> result({in.rows, has_slopes ? 1 + in.cols : 1});
  const View out = mutable_view(result);
  Progress progress = python_progress(Py_None);
  const py::gil_scoped_release released;
  for_each_range(in.rows, kBlockRows, [&](Index first, Index count) {
    work(copula, in.middle_rows(first, count), out.middle_rows(first, count));
    progress.poll();
  });
  return result;
}

Array<double> copula_log_mean_density(const std::string& name, const Array<double>& rectangles) {
  return copula_rows(
      name, rectangles, copulas::kRectangleEnds, true,
      [](const auto& copula, ConstView in, View out) { log_mean_density(copula, in, out); });
}

Array<double> copula_conditional_quantile(const std::string& name, const Array<double>& table) {
  return copula_rows(name, table, 2, false, [](const auto& copula, ConstView in, View out) {
    conditional_quantile(copula, in, out.data);
  });
}

}  // namespace

void bind_copulas(py::module_& module) {
  module.def("copula_likelihood", &copula_likelihood);
  module.def("observed_copula", &observed_copula);
  module.def("copula_log_mean_density", &copula_log_mean_density);
  module.def("copula_conditional_quantile", &copula_conditional_quantile);
}

}  // namespace distboost
