// The module, which every build shares.
#include <pybind11/pybind11.h>

namespace distboost {

// Classes are bound with py::module_local(), as two builds of the core may share a process.
void bind_families(pybind11::module_& module);
void bind_likelihoods(pybind11::module_& module);
void bind_copulas(pybind11::module_& module);
void bind_callback(pybind11::module_& module);
void bind_classes(pybind11::module_& module);
void bind_splines(pybind11::module_& module);
void bind_boosting(pybind11::module_& module);
void bind_joint(pybind11::module_& module);
void bind_trees(pybind11::module_& module);
void bind_adaptive(pybind11::module_& module);
void bind_genotypes(pybind11::module_& module);

}  // namespace distboost

PYBIND11_MODULE(distboost_core, module) {
  distboost::bind_families(module);
  distboost::bind_likelihoods(module);
  distboost::bind_copulas(module);
  distboost::bind_callback(module);
  distboost::bind_classes(module);
  distboost::bind_splines(module);
  distboost::bind_boosting(module);
  distboost::bind_joint(module);
  distboost::bind_trees(module);
  distboost::bind_adaptive(module);
  distboost::bind_genotypes(module);
}
