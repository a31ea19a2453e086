#include <pybind11/stl.h>

#include "bindings/convert.hpp"
#include "copulas/energy.hpp"
#include "copulas/multivariate_gaussian.hpp"
#include "copulas/rectangle.hpp"
#include "likelihood/copula_likelihood.hpp"
#include "likelihood/multivariate_copula.hpp"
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

std::shared_ptr<Likelihood> multivariate_copula(
    const std::vector<std::shared_ptr<ObservedMargin>>& margins, const Array<double>& bounds) {
  return make_multivariate_copula(margins, to_bounds(bounds));
}

// Calls `work(rows, results)` on blocks of `table`, which has logits and then the predictors.
template <class Work>
Array<double> copula_rows(const Array<double>& table, Index columns, bool has_slopes, Work work) {
  const ConstView in = view(table);
  require(in.cols == columns, "expected the logits and the copula's predictors");
  Array<double> result({in.rows, has_slopes ? 1 + in.cols : 1});
  const View out = mutable_view(result);
  Progress progress = python_progress(Py_None);
  const py::gil_scoped_release released;
  for_each_range(in.rows, kBlockRows, [&](Index first, Index count) {
    work(in.middle_rows(first, count), out.middle_rows(first, count));
    progress.poll();
  });
  return result;
}

Array<double> copula_log_mean_density(const std::string& name, const Array<double>& rectangles) {
  const copulas::Copula copula = copulas::copula_named(name);
  return copula_rows(rectangles, copulas::kRectangleEnds + copula.predictors, true,
                     [&](ConstView in, View out) { log_mean_density(copula, in, out); });
}

Array<double> copula_conditional_quantile(const std::string& name, const Array<double>& table) {
  const copulas::Copula copula = copulas::copula_named(name);
  return copula_rows(table, 2 + copula.predictors, false,
                     [&](ConstView in, View out) { conditional_quantile(copula, in, out.data); });
}

Array<double> gaussian_log_mean_density(int responses, const Array<double>& boxes) {
  require(2 <= responses && responses <= kMaxParameters, "wrong number of responses");
  return copula_rows(
      boxes, 2 * responses + copulas::correlation_count(responses), true,
      [=](ConstView in, View out) { copulas::log_mean_gaussian_density(responses, in, out); });
}

// Each column has the partial correlations of one matrix, and gets its root by rows.
Array<double> correlation_roots(int responses, const Array<double>& partials) {
  const ConstView in = view(partials);
  require(responses > 1 && responses <= kMaxParameters &&
              in.rows == copulas::correlation_count(responses),
          "each pair of responses needs a correlation");
  Array<double> roots({Index{responses} * responses, in.cols});
  std::fill_n(roots.mutable_data(), roots.size(), 0.0);
  const View out = mutable_view(roots);
  for (Index n = 0; n < in.cols; ++n) {
    for (int i = 0; i < responses; ++i) {
      const auto partial = [&](int j, double) {
        const double rho = in(copulas::correlation_place(responses, i, j), n);
        return std::pair{rho, std::sqrt((1 - rho) * (1 + rho))};
      };
      copulas::write_root_row(i, partial, out.col(n) + i * responses);
    }
  }
  return roots;
}

std::vector<ConstView> energy_points(const std::vector<Array<double>>& points, Index count,
                                     ConstView y) {
  require(y.cols > 1 && y.cols == static_cast<Index>(points.size()),
          "each of two or more responses needs its points");
  std::vector<ConstView> views;
  for (const Array<double>& own : points) {
    views.push_back(view(own));
    require(views.back().rows == count && views.back().cols == y.rows,
            "each row needs a column of points");
  }
  return views;
}

Array<double> energy_scores(const std::vector<Array<double>>& points, const Array<double>& y,
                            const Array<double>& shift_weights) {
  const ConstView rows = view(y);
  const std::vector<ConstView> views = energy_points(points, copulas::kEnergyPoints, rows);
  require(shift_weights.size() == copulas::kEnergyPoints / 2, "each shift needs a weight");
  Array<double> scores(rows.rows);
  double* out = scores.mutable_data();
  const py::gil_scoped_release released;
  copulas::energy_scores(views, rows, shift_weights.data(), out);
  return scores;
}

Array<double> weighted_energy_scores(const std::vector<Array<double>>& points,
                                     const Array<double>& y, const Array<double>& weights) {
  const ConstView rows = view(y), shares = view(weights);
  const std::vector<ConstView> views = energy_points(points, shares.rows, rows);
  require(shares.cols == rows.rows, "each row needs a column of weights");
  Array<double> scores(rows.rows);
  double* out = scores.mutable_data();
  const py::gil_scoped_release released;
  copulas::weighted_energy_scores(views, shares, rows, out);
  return scores;
}

}  // namespace

void bind_copulas(py::module_& module) {
  module.def("copula_likelihood", &copula_likelihood);
  module.def("observed_copula", &observed_copula);
  module.def("multivariate_copula", &multivariate_copula);
  module.def("gaussian_log_mean_density", &gaussian_log_mean_density);
  module.def("copula_log_mean_density", &copula_log_mean_density);
  module.def("copula_conditional_quantile", &copula_conditional_quantile);
  module.def("correlation_roots", &correlation_roots);
  module.def("energy_scores", &energy_scores);
  module.def("weighted_energy_scores", &weighted_energy_scores);
}

}  // namespace distboost
