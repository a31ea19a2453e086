cmake_minimum_required(VERSION 3.20)
project(distboost LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

if(CMAKE_CXX_COMPILER_ID STREQUAL MSVC)
  message(FATAL_ERROR "The core needs GCC or Clang. Add Clang in the Visual Studio Installer.")
endif()

set(processor "${CMAKE_SYSTEM_PROCESSOR}")
if(CMAKE_OSX_ARCHITECTURES)
  set(processor "${CMAKE_OSX_ARCHITECTURES}")
endif()
set(variants baseline)
if(processor MATCHES "^(x86_64|AMD64|amd64)$")
  list(APPEND variants avx2 avx512)
elseif(processor MATCHES "^(aarch64|arm64|ARM64)$")
  list(APPEND variants neon)
endif()
set(DISTBOOST_VARIANTS "${variants}" CACHE STRING "The builds of the core")
# As one unit, a group compiles its headers and templates once. Turn it off for quick rebuilds.
option(CMAKE_UNITY_BUILD "Compile each group of sources as one unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
option(DISTBOOST_WERROR "Treat compiler warnings as errors" OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
set(PYBIND11_NOPYTHON ON)  # Only its headers are used.
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_package(Eigen3 3.4...<6 CONFIG QUIET)
if(NOT Eigen3_FOUND)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "import importlib.metadata as m; print(m.distribution('cmeel-eigen').locate_file('cmeel.prefix'))"
    OUTPUT_VARIABLE eigen_prefix OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  find_package(Eigen3 CONFIG REQUIRED PATHS "${eigen_prefix}" NO_DEFAULT_PATH)
endif()

# Sets `name` to GCC's options as this compiler takes them.
function(set_options name)
  if(MSVC)
    list(TRANSFORM ARGN PREPEND /clang:)
  endif()
  set(${name} ${ARGN} PARENT_SCOPE)
endfunction()

set_options(always -Wall -Wextra -Wno-psabi -fno-math-errno)
add_compile_options(${always} $<$<BOOL:${DISTBOOST_WERROR}>:-Werror>)
include_directories(cpp)
link_libraries(Eigen3::Eigen Threads::Threads)
# One alignment, as objects for several instruction sets share Eigen's matrices. With less than a
# register's, the order of Eigen's sums would depend on where an array happens to lie.
add_compile_definitions(EIGEN_DONT_PARALLELIZE EIGEN_MAX_ALIGN_BYTES=32
                        EIGEN_MAX_STATIC_ALIGN_BYTES=32)

function(find_sources name)
  list(TRANSFORM ARGN PREPEND cpp/)
  list(TRANSFORM ARGN APPEND .cpp)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" ${ARGN})
  set(${name} ${found} PARENT_SCOPE)
endfunction()

# Only kernels are compiled for each instruction set, and of those only the wide ones for AVX-512.
# The rest is most of the work, and is compiled once for any processor.
find_sources(wide copulas/* families/* likelihood/* math/elementary math/special math/incomplete
             genotypes/variant_sums trees/forest)
find_sources(narrow base/reducer designs/* genotypes/people_sums math/dense
             math/floats trees/feature trees/grower trees/oblique trees/search
             fit/*_steps fit/state_sums fit/working_scores fit/learners/linear fit/scan/*
             fit/adaptive/inputs fit/adaptive/newton fit/adaptive/predict fit/adaptive/starts
             fit/adaptive/tree fit/joint/blend fit/joint/rows fit/joint/row_information)
find_sources(bindings bindings/*)
find_sources(common *)
list(REMOVE_ITEM narrow cpp/designs/splines.cpp)
list(REMOVE_ITEM common ${wide} ${narrow} ${bindings})
list(REMOVE_ITEM bindings cpp/bindings/cpu_probe.cpp cpp/bindings/module.cpp)

# So that saved trees and splines predict the same bits on every build.
set_options(unfused -ffp-contract=off)
set_source_files_properties(cpp/trees/forest.cpp cpp/fit/adaptive/predict.cpp
                            cpp/designs/splines.cpp PROPERTIES COMPILE_OPTIONS ${unfused})

function(add_objects name sources level)
  set_options(options ${ARGN})
  set_options(level ${level})
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${${sources}})
  target_compile_options(${name} PRIVATE ${options} "$<$<CONFIG:Release>:${level}>")
endfunction()

# Eigen's vector code is a third of what its templates cost to compile, so only kernels have it.
add_objects(common common -O2 -DEIGEN_DONT_VECTORIZE)
add_objects(bindings bindings -O1 -DEIGEN_DONT_VECTORIZE)
target_link_libraries(bindings PRIVATE pybind11::headers Python::Module)
set(narrow_level -O3)
# These need the vectorised and unrolled loops of -O3, but say themselves what to inline.
set(wide_level -O2)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  list(APPEND wide_level -ftree-vectorize -fvect-cost-model=dynamic -fpeel-loops)
endif()
foreach(kind wide narrow)
  add_objects(${kind}_baseline ${kind} -O1 -DEIGEN_DONT_VECTORIZE)
  add_objects(${kind}_avx2 ${kind} "${${kind}_level}" -mavx2 -mfma)
  add_objects(${kind}_neon ${kind} "${${kind}_level}" -DDISTBOOST_NEON)
endforeach()
add_objects(wide_avx512 wide "${wide_level}" -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma)

foreach(variant IN LISTS DISTBOOST_VARIANTS)
  string(REPLACE avx512 avx2 narrower ${variant})
  Python_add_library(_core_${variant} MODULE WITH_SOABI cpp/bindings/module.cpp)
  target_compile_definitions(_core_${variant} PRIVATE DISTBOOST_INIT=PyInit__core_${variant})
  # The linker keeps the first copy of an inline function, so the fastest objects come first.
  target_link_libraries(_core_${variant} PRIVATE narrow_${narrower} wide_${variant} common bindings)
  install(TARGETS _core_${variant} LIBRARY DESTINATION distboost)
endforeach()

# To import a build that the processor lacks is an illegal instruction, so a probe asks first.
Python_add_library(_cpu MODULE WITH_SOABI cpp/bindings/cpu_probe.cpp)
string(JOIN " " built ${DISTBOOST_VARIANTS})
target_compile_definitions(_cpu PRIVATE DISTBOOST_BUILT="${built}")
install(TARGETS _cpu LIBRARY DESTINATION distboost)
