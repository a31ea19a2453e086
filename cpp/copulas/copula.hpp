// A copula's formulas as loops over rows, chosen at run time. formula.hpp says what each computes.
#pragma once

#include <initializer_list>
#include <string>

#include "base/view.hpp"
#include "copulas/formula.hpp"

namespace distboost::copulas {

// Computes the columns of `out` from those of `in`, row by row.
struct RowFormula {
  // Takes whole arrays only.
  void (*loop)(const double* const* in, double* const* out, Index rows);

  void operator()(std::initializer_list<ConstView> in, View out) const;
};

// What rectangle.hpp takes from a copula, an array of rows at a time.
struct EndFormulas {
  using OfEnds = Differentiated (*)(const End&, const End&, const Theta&);

  void (*complete)(const Theta&, End&);  // From its logit.
  OfEnds log_density;                    // With slopes in the logits.
  OfEnds conditional;
  OfEnds corner;
  bool is_signed;
  double corner_scale;
};

// The predictors are theta's and, for Student's copula, that of a shape on which the sides depend.
inline constexpr int kMaxPredictors = 2;

struct Copula {
  int predictors;
  Coordinate coordinate;
  int coordinate_columns;  // Three if the odds follow a logit, or else one.
  int side_columns;
  int theta_columns;  // Zero if there is no parameter.

  RowFormula theta;  // From the predictors.
  EndFormulas ends;  // Null if there is no parameter.

  // The rest serves rows of two points, and is null for a copula with a shape.
  RowFormula side;         // From the coordinate.
  RowFormula side_values;  // The same, but the last column is left unwritten.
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

}  // namespace distboost::copulas
