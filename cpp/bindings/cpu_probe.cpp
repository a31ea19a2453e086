// The module that tells Python which build of the core this processor can run.
#include <Python.h>

namespace {

bool can_run_avx2() {
#ifdef DISTBOOST_HAS_AVX2_BUILD
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
  return false;
#endif
}

PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "_cpu", nullptr, 0, nullptr, nullptr, nullptr, nullptr, nullptr};

}  // namespace

PyMODINIT_FUNC PyInit__cpu() {
  PyObject* module = PyModule_Create(&definition);
  if (module && PyModule_AddStringConstant(module, "best", can_run_avx2() ? "avx2" : "baseline")) {
    Py_CLEAR(module);
  }
  return module;
}
