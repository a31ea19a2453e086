#include "bindings/convert.hpp"

namespace distboost {

void bind_trees(py::module_&) {}

}  // namespace distboost
