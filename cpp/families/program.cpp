#include "families/program.hpp"

#include <stdexcept>

#include "base/aligned.hpp"
#include "families/links.hpp"
#include "math/incomplete.hpp"

namespace distboost::families {
namespace {

using namespace math;

// A few dozen registers of this length stay in the first cache.
constexpr Index kRegisterRows = 64;

struct Operation {
  const char* name;
  void (*loop)(double* out, const double* a, const double* b, const double* c);
};

template <class Function>
Operation operation(const char* name, Function function) {
  static const Function f = function;
  return {name, [](double* out, const double* a, const double* b, const double* c) {
            for (Index i = 0; i < kRegisterRows; i += simd::kLanes) {
              if constexpr (std::is_invocable_v<Function, Pack>) {
                store(out + i, f(simd::load(a + i)));
              } else if constexpr (std::is_invocable_v<Function, Pack, Pack>) {
                store(out + i, f(simd::load(a + i), simd::load(b + i)));
              } else {
                store(out + i, f(simd::load(a + i), simd::load(b + i), simd::load(c + i)));
              }
            }
          }};
}

Pack if_positive(Pack x) { return only((x > 0.0) & (x < 1e30), x); }

// `link` is its place in `all_links`, and `column` a LinkedColumn.
void inverse_link(double* out, const double* eta, const double* link, const double* column) {
  if (!(*link >= 0 && *link < all_links().size() && *column >= 0 && *column < kLinkedColumns)) {
    throw std::invalid_argument("the program is not valid");
  }
  double own[kLinkedColumns][kRegisterRows];
  all_links()[Index(*link)].inverse(eta, {own[0], kRegisterRows, kLinkedColumns, kRegisterRows});
  std::copy_n(own[Index(*column)], kRegisterRows, out);
}

// The logit of a gamma's distribution function, at t = log(x / a).
template <class T>
T gamma_logit(const T& a, Pack at) {
  const T t = only((abs(at) < kInfinity) & (value(a) > 0.0), at);
  const LogTails<T> tails = both(gamma_tail(a, t, log_gamma_density(a, log(a), t)));
  return tails.lower - tails.upper;
}

// That of a beta's, at t = logit x.
template <class T>
T beta_logit(const T& a, Pack b, Pack at) {
  const T t = only((abs(at) < kInfinity) & (min(value(a), b) > 0.0), at);
  const LogTails<T> tails = both(beta_tail(a, b, t, logit_beta_density(a, b, t)));
  return tails.lower - tails.upper;
}

DualOf<1> moving(Pack a) { return DualOf<1>::variable(if_positive(a), 0); }

const std::vector<Operation>& operations() {
  static const std::vector<Operation> all = {
      operation("add", [](Pack a, Pack b) { return a + b; }),
      operation("subtract", [](Pack a, Pack b) { return a - b; }),
      operation("multiply", [](Pack a, Pack b) { return a * b; }),
      operation("divide", [](Pack a, Pack b) { return a / b; }),
      operation("maximum", [](Pack a, Pack b) { return select(b == b, max(a, b), b); }),
      operation("minimum", [](Pack a, Pack b) { return select(b == b, min(a, b), b); }),
      operation("less", [](Pack a, Pack b) { return select(a < b, 1.0, 0.0); }),
      operation("less_equal", [](Pack a, Pack b) { return select(a <= b, 1.0, 0.0); }),
      operation("equal", [](Pack a, Pack b) { return select(a == b, 1.0, 0.0); }),
      operation("where", [](Pack is, Pack a, Pack b) { return select(is == 0.0, b, a); }),
      operation("absolute", [](Pack x) { return abs(x); }),
      operation("floor", [](Pack x) { return floor(x); }),
      operation("sqrt", [](Pack x) { return sqrt(x); }),
      operation("exp", [](Pack x) { return exp(x); }),
      operation("expm1", [](Pack x) { return expm1(x); }),
      operation("log", [](Pack x) { return log(x); }),
      operation("log1p", [](Pack x) { return log1p(x); }),
      operation("gammaln", [](Pack x) { return log_gamma(if_positive(x)); }),
      operation("psi", [](Pack x) { return digamma(if_positive(x)); }),
      operation("trigamma", [](Pack x) { return trigamma(if_positive(x)); }),
      operation("gamma_logit", [](Pack a, Pack t) { return gamma_logit(if_positive(a), t); }),
      operation("gamma_logit_by_shape",
                [](Pack a, Pack t) { return gamma_logit(moving(a), t).slope[0]; }),
      operation("beta_logit", [](Pack a, Pack b,
                                 Pack t) { return beta_logit(if_positive(a), if_positive(b), t); }),
      operation(
          "beta_logit_by_shape",
          [](Pack a, Pack b, Pack t) { return beta_logit(moving(a), if_positive(b), t).slope[0]; }),
      operation("ndtr", [](Pack z) { return math::normal_cdf(z); }),
      {"inverse_link", inverse_link},
      operation("normal_score", [](Pack z) { return math::normal_score_of_logit(z).value; }),
  };
  return all;
}

void check_program(const Program& program, Index input_columns, Index output_columns) {
  const auto is_register = [&](Index r) { return 0 <= r && r < program.registers; };
  const Index fixed = input_columns + program.constants.rows;
  bool is_valid = program.steps.rows == 5 && fixed <= program.registers &&
                  program.outputs.rows == output_columns;
  for (Index s = 0; is_valid && s < program.steps.cols; ++s) {
    const std::int32_t* step = program.steps.col(s);
    is_valid = static_cast<std::size_t>(step[0]) < operations().size() && step[1] >= fixed &&
               std::all_of(step + 1, step + 5, is_register);
  }
  const std::int32_t* outputs = program.outputs.data;
  if (!is_valid || !std::all_of(outputs, outputs + output_columns, is_register)) {
    throw std::invalid_argument("the program is not valid");
  }
}

}  // namespace

std::vector<std::string> operation_names() {
  std::vector<std::string> names;
  for (const Operation& own : operations()) names.emplace_back(own.name);
  return names;
}

bool run_program(const Program& program, const std::vector<ConstView>& inputs, View out) {
  std::vector<const double*> columns;
  for (const ConstView& input : inputs) {
    for (Index j = 0; j < input.cols; ++j) columns.push_back(input.col(j));
  }
  const Index width = static_cast<Index>(columns.size());
  check_program(program, width, out.cols);
  Table registers(kRegisterRows, program.registers);
  for (Index j = 0; j < program.constants.rows; ++j) {
    std::fill_n(registers.col(width + j), kRegisterRows, program.constants(j, 0));
  }
  const Operation* table = operations().data();
  Pack zeros = 0.0;
  for_each_range(out.rows, kRegisterRows, [&](Index first, Index count) {
    for (Index j = 0; j < width; ++j) {
      double* end = std::copy_n(columns[j] + first, count, registers.col(j));
      std::fill_n(end, kRegisterRows - count, columns[j][first]);
    }
    for (Index s = 0; s < program.steps.cols; ++s) {
      const std::int32_t* step = program.steps.col(s);
      table[step[0]].loop(registers.col(step[1]), registers.col(step[2]), registers.col(step[3]),
                          registers.col(step[4]));
    }
    for (Index j = 0; j < out.cols; ++j) {
      const double* values = registers.col(program.outputs(j, 0));
      std::copy_n(values, count, out.col(j) + first);
      Pack own = 0.0;
      for (Index i = 0; i < kRegisterRows; i += simd::kLanes) own += 0.0 * simd::load(values + i);
      zeros += own;
    }
  });
  return sum(zeros) == 0;
}

}  // namespace distboost::families
