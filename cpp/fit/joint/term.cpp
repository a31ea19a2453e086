#include "fit/joint/term.hpp"

#include <cmath>
#include <numeric>

#include "base/reducer.hpp"

namespace distboost::joint {
namespace {

using dense::Matrix, dense::Vector;

// A variance this far below the mean square that it came from is rounding error.
constexpr double kNoVariance = 1e-11;

// Weighted moments of the columns that the coefficients multiply.
struct Moments {
  Vector means;
  Matrix covariance;  // About zero unless the term is centred.
  Vector squares;
};

Moments moments_of(const TermSpec& term, const double* weights, Index rows) {
  const Index columns = term.design->columns();
  Matrix sums = term.moments;
  if (sums.size() == 0) {
    sums = moment_sums(*term.design, weights, rows) / dense::sum(weights, rows);
  }
  if (!term.centred) sums.col(columns).setZero();
  Moments out{sums.col(columns), sums.leftCols(columns), {}};
  if (term.transform) {
    const Matrix transform = dense::copy_of(term.transform);
    out.means = dense::inner_product(transform, out.means);
    out.covariance = dense::inner_product(transform, dense::product(out.covariance, transform));
  }
  out.squares = out.covariance.diagonal();
  dense::add_outer_product(out.means, -out.means, out.covariance);
  return out;
}

// The principal components within the span of `basis`, each at the length of its columns.
Part principal_part(const Matrix& basis, const Moments& moments, double size) {
  const dense::Spectrum spectrum =
      dense::spectrum(dense::inner_product(basis, dense::product(moments.covariance, basis)));
  const Index rank = dense::count_above(spectrum.values, kNoVariance * size);
  return {
      dense::product(basis, spectrum.vectors.leftCols(rank)), {}, {}, spectrum.values.head(rank)};
}

double mean_square(const Matrix& basis, const Moments& moments) {
  if (basis.size() == 0) return 0;
  return dense::inner_product(basis.cwiseAbs2(), moments.squares).maxCoeff();
}

// The columns themselves, the last first: of those that are aliased, the first level is dropped.
Part unpenalised_part(const Moments& moments) {
  const Index size = moments.squares.size();
  Part part{Matrix::Zero(size, size), {}, {}, Vector::Ones(size)};
  Index rank = 0;
  for (Index j = size; j-- > 0;) {
    const double variance = moments.covariance(j, j);
    if (!(variance > kNoVariance * moments.squares[j])) continue;
    part.coefficients(j, rank++) = 1 / std::sqrt(variance);
  }
  part.coefficients.conservativeResize(size, rank);
  part.variances.conservativeResize(rank);
  return part;
}

std::vector<Part> penalised_parts(const TermSpec& term, const Moments& moments) {
  const Index size = term.coefficients(), rank = size - term.nullity;
  Matrix free = Matrix::Identity(size, size), penalised = free.leftCols(rank);
  if (term.penalty) {
    const dense::Spectrum spectrum = dense::spectrum(dense::copy_of(term.penalty));
    const Vector values = spectrum.values.head(rank).cwiseMax(1e-15 * spectrum.values[0]);
    penalised = dense::col_scaled(spectrum.vectors.leftCols(rank), dense::inverse_sqrt(values));
    free = spectrum.vectors;
  } else if (rank == 0) {
    // Columns may have any units.
    free = dense::col_scaled(free, dense::inverse_sqrt(moments.squares.cwiseMax(1e-300)));
  }
  const Matrix null_space = free.rightCols(term.nullity);
  Part line = principal_part(null_space, moments, mean_square(null_space, moments));
  line.coefficients = dense::col_scaled(line.coefficients, dense::inverse_sqrt(line.variances));
  line.variances.setOnes();

  const Matrix towards_line = dense::product(moments.covariance, line.coefficients);
  dense::add_product(line.coefficients, -dense::inner_product(towards_line, penalised), penalised);
  Part curve = principal_part(penalised, moments, mean_square(penalised, moments));
  if (curve.size() > 0) {
    curve.penalty = 1 / curve.variances[0];
    curve.coefficients *= std::sqrt(curve.penalty);
    curve.variances *= curve.penalty;
  }
  return {line, curve};
}

}  // namespace

Matrix moment_sums(const Design& design, const double* weights, Index rows) {
  const Index columns = design.columns();
  Matrix sums(columns, columns + 1);
  Reducer::sum_serially(rows, rows, sums.data(), sums.size(), [&](Index first, Index count) {
    gram(design, design, weights + first, first, count, dense::view_of(sums.leftCols(columns)));
    design.cross(weights + first, first, count, &sums(0, columns));
  });
  return sums;
}

Part Part::subset(const std::vector<Index>& directions) const {
  return {dense::cols_at(coefficients, directions), dense::cols_at(columns, directions),
          dense::rows_at(means, directions), dense::rows_at(variances, directions), penalty};
}

std::vector<Part> split_term(const TermSpec& term, const double* weights, Index rows) {
  if (term.is_sparse()) return {};
  const Moments moments = moments_of(term, weights, rows);
  std::vector<Part> parts;
  for (Part& part :
       term.unpenalised ? std::vector{unpenalised_part(moments)} : penalised_parts(term, moments)) {
    if (part.size() == 0) continue;
    part.means = dense::inner_product(part.coefficients, moments.means);
    if (term.spans_constant) {
      part.coefficients.rowwise() -= part.means.transpose();
      part.means.setZero();
    }
    part.columns = term.transform
                       ? dense::product(dense::copy_of(term.transform), part.coefficients)
                       : part.coefficients;
    parts.push_back(std::move(part));
  }
  return parts;
}

}  // namespace distboost::joint
