// A margin whose arithmetic is in Python, in the method `columns`.
#include <pybind11/stl.h>

#include "bindings/convert.hpp"
#include "families/program.hpp"
#include "likelihood/margin.hpp"

namespace distboost {
namespace {

// Python gets its own copy, so it can neither change the core's memory nor outlive it.
Array<double> copy_to_array(ConstView from) {
  Array<double> array({from.rows, from.cols});
  copy(from, mutable_view(array));
  return array;
}

class CallbackMargin final : public Margin {
 public:
  CallbackMargin(py::object rows, int response_columns, std::vector<PredictorBounds> bounds)
      : Margin(std::move(bounds)), rows_(rows.release()), response_columns_(response_columns) {}

  CallbackMargin(const CallbackMargin&) = delete;
  CallbackMargin& operator=(const CallbackMargin&) = delete;

  ~CallbackMargin() override {
    const py::gil_scoped_acquire gil;
    rows_.dec_ref();
  }

  bool is_callback() const override { return true; }
  int response_columns() const override { return response_columns_; }

  void locate(ConstView prepared, ConstView eta, Coordinate coordinate,
              const MarginRows& out) const override {
    call("density", prepared, eta, out.density.log_likelihood,
         {out.density.score, out.density.curvature});
    if (!out.coordinate) return;
    call(coordinate == Coordinate::kLogit ? "logit" : "normal_score", prepared, eta, out.coordinate,
         {out.coordinate_slope});
  }

 private:
  // Each kind has a column of values and then, if asked, the columns of each of `slopes`.
  void call(const char* kind, ConstView response, ConstView eta, double* values,
            std::initializer_list<View> slopes) const {
    const bool with_slopes = static_cast<bool>(*slopes.begin());
    const Index groups = with_slopes ? static_cast<Index>(slopes.size()) : 0;
    const py::gil_scoped_acquire gil;
    const Array<double> result =
        rows_.attr("columns")(kind, copy_to_array(response), copy_to_array(eta), with_slopes);
    const ConstView columns = view(result);
    require(columns.rows == eta.rows && columns.cols == 1 + groups * parameters(),
            "a likelihood in Python returned the wrong shape");
    std::copy_n(columns.data, columns.rows, values);
    for (Index g = 0; g < groups; ++g) {
      copy(columns.middle_cols(1 + g * parameters(), parameters()), slopes.begin()[g]);
    }
  }

  py::handle rows_;  // Owned. The last user may let go of the margin without holding the GIL.
  int response_columns_;
};

// The result, and whether all of it is finite.
py::tuple run_program(const Array<std::int32_t>& steps, const Array<double>& constants,
                      const Array<std::int32_t>& outputs, Index registers,
                      const Array<double>& response, const Array<double>& eta) {
  require(view(response).rows == view(eta).rows, "each response needs its predictors");
  Array<double> result({view(eta).rows, view(outputs).rows});
  const bool is_finite =
      families::run_program({view(steps), view(constants), view(outputs), registers},
                            {view(response), view(eta)}, mutable_view(result));
  return py::make_tuple(result, is_finite);
}

}  // namespace

void bind_callback(py::module_& module) {
  module.def("operation_names", &families::operation_names);
  module.def("run_program", &run_program);
  module.def(
      "callback_margin",
      [](py::object rows, bool has_trials, const Array<double>& bounds) -> std::shared_ptr<Margin> {
        std::vector<PredictorBounds> limits = to_bounds(bounds);
        require(!limits.empty(), "a likelihood needs a parameter");
        return std::make_shared<CallbackMargin>(std::move(rows), has_trials ? 2 : 1,
                                                std::move(limits));
      });
}

}  // namespace distboost
