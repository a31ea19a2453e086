// Rows in parts, as pkg/distboost/fit/joint/passes.py gives them.
#pragma once

#include "bindings/learners.hpp"

namespace distboost {

// `parts` must outlive the result.
Parts read_parts(py::handle parts, int parameters, const std::vector<const Design*>& designs,
                 std::vector<double> position);

void bind_parts(py::module_& module);

}  // namespace distboost
