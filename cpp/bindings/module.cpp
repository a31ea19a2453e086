// Gives the module of all.cpp the name of one build, so that the bindings are compiled only once.
#include <Python.h>

extern "C" PyObject* PyInit_distboost_core();

PyMODINIT_FUNC DISTBOOST_INIT() { return PyInit_distboost_core(); }
