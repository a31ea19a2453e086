// Conversions that all bindings share.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <stdexcept>
#include <vector>

#include "fit/state.hpp"

namespace distboost {

namespace py = pybind11;

// Column-major. An array of another layout or type is copied on the way in.
template <class T>
using Array = py::array_t<T, py::array::f_style | py::array::forcecast>;

// Raises ValueError, so that no shape mistake in Python reaches a loop.
inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

// A vector is viewed as one column.
template <class T>
MatrixView<const T> view(const Array<T>& array) {
  require(array.ndim() == 1 || array.ndim() == 2, "expected a vector or a matrix");
  return {array.data(), array.shape(0), array.ndim() == 2 ? array.shape(1) : 1, array.shape(0)};
}

template <class T>
MatrixView<T> mutable_view(Array<T>& array) {
  const MatrixView<const T> shape = view(array);
  return {array.mutable_data(), shape.rows, shape.cols, shape.stride};
}

template <class T>
Array<T> to_array(const std::vector<T>& values) {
  return Array<T>(static_cast<py::ssize_t>(values.size()), values.data());
}

template <class T>
std::vector<T> to_vector(py::handle values) {
  const auto array = values.cast<Array<T>>();
  return {array.data(), array.data() + array.size()};
}

// From the rows that Family.bounds gives.
inline std::vector<PredictorBounds> to_bounds(const Array<double>& table) {
  const ConstView rows = view(table);
  require(rows.cols == 5, "bounds need five columns");
  std::vector<PredictorBounds> bounds;
  for (Index k = 0; k < rows.rows; ++k) {
    bounds.push_back({rows(k, 0), rows(k, 1), rows(k, 2), rows(k, 3), rows(k, 4)});
    require(rows(k, 0) <= rows(k, 1), "a lower bound must not exceed the upper one");
  }
  return bounds;
}

inline Sample read_sample(const Likelihood& likelihood, const Array<double>& response,
                          const Array<double>& weights, const Array<double>& eta) {
  const Sample sample{view(response), weights.data()};
  require(sample.response.cols == likelihood.response_columns(),
          "the response has the wrong shape");
  require(weights.size() == sample.response.rows, "there must be one weight for each row");
  require(view(eta).rows == sample.response.rows && view(eta).cols == likelihood.parameters(),
          "the predictors have the wrong shape");
  return sample;
}

// Lets Ctrl-C through and calls `listener(steps)`, unless that is None. It must outlive the result.
inline Progress python_progress(py::handle listener) {
  return Progress([listener](Index steps) {
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!listener.is_none()) listener(steps);
  });
}

}  // namespace distboost
