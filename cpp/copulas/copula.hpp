// A copula's formulas as loops over rows, chosen at run time. formula.hpp says what each computes.
#pragma once

#include <initializer_list>
#include <string>

#include "base/view.hpp"
#include "math/coordinate.hpp"

namespace distboost::copulas {

// The most columns that a copula makes of one side, or of theta.
inline constexpr int kMaxColumns = 3;

// Computes the columns of `out` from those of `in`, row by row.
struct RowFormula {
  // Takes whole arrays only.
  void (*loop)(const double* const* in, double* const* out, Index rows);

  void operator()(std::initializer_list<ConstView> in, View out) const;
};

struct Copula {
  Coordinate coordinate;
  int coordinate_columns;  // Three if the odds follow a logit, or else one.
  int side_columns;
  int theta_columns;  // Zero if there is no parameter.

  RowFormula side;         // From the coordinate.
  RowFormula side_values;  // The same, but the last column is left unwritten.
  RowFormula theta;        // From the predictor.
  // Both read the first side, the second and theta. The columns of `derivatives` are the log
  // density, its slopes in the two coordinates, and the score and curvature of theta's predictor.
  RowFormula log_density;
  RowFormula derivatives;
};

inline constexpr int kDerivativeColumns = 5;

// Writes the odds of a logit, as math/coordinate.hpp describes them.
extern const RowFormula kOddsOfLogit;

// Throws std::invalid_argument for an unknown name.
Copula copula_named(const std::string& name);

// For any number of rows of `points`: the two coordinates and the predictor of theta.
void log_density(const Copula& copula, ConstView points, View out);

}  // namespace distboost::copulas
