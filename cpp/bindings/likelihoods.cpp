#include "bindings/convert.hpp"

namespace distboost {

void bind_likelihoods(py::module_&) {}

}  // namespace distboost
