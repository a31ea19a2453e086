// Runs a list of elementwise operations, recorded from a user's NumPy function, on columns.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/view.hpp"

namespace distboost::families {

// In the order of their codes. A truth value is 0 or 1, and NaN stands for any value that an
// operation does not know.
std::vector<std::string> operation_names();

// The registers are first the columns of the input, then the constants, and then scratch space.
struct Program {
  // A column for each step: its operation's code, the register written, and the three read.
  MatrixView<const std::int32_t> steps;
  ConstView constants;
  MatrixView<const std::int32_t> outputs;  // The register of each column of the result.
  Index registers;
};

// Throws std::invalid_argument for a code or register that does not exist. Returns whether all of
// `out` is finite.
bool run_program(const Program& program, const std::vector<ConstView>& inputs, View out);

}  // namespace distboost::families
