cmake_minimum_required(VERSION 3.20)
project(distboost LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

set(variants baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT MSVC)
  list(APPEND variants avx2)
endif()
set(DISTBOOST_VARIANTS "${variants}" CACHE STRING "Builds of the core: baseline, avx2 or both")
option(DISTBOOST_WERROR "Treat compiler warnings as errors" OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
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

function(add_extension name)
  Python_add_library(${name} MODULE WITH_SOABI ${ARGN})
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  if(NOT MSVC)
    target_compile_options(${name} PRIVATE -Wall -Wextra -fno-math-errno
                                           $<$<BOOL:${DISTBOOST_WERROR}>:-Werror>)
  endif()
  install(TARGETS ${name} LIBRARY DESTINATION distboost)
endfunction()

# Importing the AVX2 build is an illegal instruction on older processors, so a probe asks first.
set(probe "${PROJECT_SOURCE_DIR}/cpp/bindings/cpu_probe.cpp")
add_extension(_cpu ${probe})
if(avx2 IN_LIST DISTBOOST_VARIANTS)
  target_compile_definitions(_cpu PRIVATE DISTBOOST_HAS_AVX2_BUILD)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/*.cpp)
file(GLOB bindings cpp/bindings/*.cpp)
list(REMOVE_ITEM sources ${bindings})
list(REMOVE_ITEM bindings ${probe})

# Bindings only convert. As one lightly optimised unit they build five times as fast.
# The linker may keep their copy of an inline function, so hot virtual ones belong in a .cpp file.
list(TRANSFORM bindings REPLACE "^.*/(.+)$" "#include \"bindings/\\1\"\n")
string(JOIN "" includes ${bindings})
set(all_bindings "${PROJECT_BINARY_DIR}/bindings.cpp")
file(CONFIGURE OUTPUT "${all_bindings}" CONTENT "${includes}" @ONLY)
if(NOT MSVC)
  set_source_files_properties("${all_bindings}" PROPERTIES COMPILE_OPTIONS -O1)
  # So that saved trees and splines predict the same bits on every build.
  set_source_files_properties(cpp/trees/forest.cpp cpp/fit/adaptive/predict.cpp
                              cpp/designs/splines.cpp
                              PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
endif()

foreach(variant IN LISTS DISTBOOST_VARIANTS)
  add_extension(_core_${variant} "${all_bindings}" ${sources})
  target_include_directories(_core_${variant} PRIVATE cpp)
  target_link_libraries(_core_${variant} PRIVATE pybind11::headers Eigen3::Eigen Threads::Threads)
  target_compile_definitions(_core_${variant} PRIVATE DISTBOOST_MODULE=_core_${variant}
                                                      EIGEN_DONT_PARALLELIZE)
  if(variant STREQUAL avx2)
    target_compile_options(_core_${variant} PRIVATE -mavx2 -mfma)
  endif()
endforeach()
