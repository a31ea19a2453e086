// The module that tells Python which builds of the core this processor can run.
#include <Python.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace {

#ifdef __x86_64__
// An instruction set counts only if the system also saves its registers.
const char* supported_sets() {
  unsigned a, b, c, d;
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  if (!__get_cpuid(1, &a, &b, &c, &d) || !has(c, bit_OSXSAVE | bit_AVX | bit_FMA)) return "";
  unsigned saved;
  asm("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
  if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || !has(b, bit_AVX2) || !has(saved, 0x6)) return "";
  const unsigned wide = bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL;
  return has(b, wide) && has(saved, 0xE0) ? "avx512 avx2" : "avx2";
}
#else
// Every 64-bit Arm processor has NEON, and no other has such a build.
const char* supported_sets() { return "neon"; }
#endif

PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "_cpu", nullptr, 0, nullptr, nullptr, nullptr, nullptr, nullptr};

}  // namespace

PyMODINIT_FUNC PyInit__cpu() {
  PyObject* module = PyModule_Create(&definition);
  if (module && (PyModule_AddStringConstant(module, "supported", supported_sets()) ||
                 PyModule_AddStringConstant(module, "built", DISTBOOST_BUILT))) {
    Py_CLEAR(module);
  }
  return module;
}
