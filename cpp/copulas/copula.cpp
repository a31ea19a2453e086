#include "copulas/copula.hpp"

#include <algorithm>
#include <stdexcept>
#include <type_traits>

#include "copulas/clayton.hpp"
#include "copulas/frank.hpp"
#include "copulas/gaussian.hpp"
#include "copulas/gumbel.hpp"
#include "copulas/independence.hpp"
#include "copulas/joe.hpp"
#include "copulas/student.hpp"

namespace distboost::copulas {
namespace {

template <int N>
Columns<N> load_columns(const double* const* in, Index row) {
  Columns<N> columns;
  for (int j = 0; j < N; ++j) columns[j] = simd::load_array(in[j] + row);
  return columns;
}

template <auto formula>
constexpr bool kTakesLogit = std::is_invocable_v<decltype(formula), Logit>;

template <auto formula>
auto apply(const double* const* in, Index row) {
  if constexpr (kTakesLogit<formula>) {
    return formula(Logit{simd::load_array(in[0] + row), simd::load_array(in[1] + row),
                         simd::load_array(in[2] + row)});
  } else {
    return formula(simd::load_array(in[0] + row));
  }
}

// Each loop inlines the whole formula, and the compiler drops what that loop does not store.
template <auto formula, int N>
[[gnu::flatten]] void transform(const double* const* in, double* const* out, Index rows) {
  // A copula without a parameter has no column to read either.
  for (Index row = 0; N > 0 && row < rows; row += kArrayRows) {
    const auto columns = apply<formula>(in, row);
    for (int j = 0; j < N; ++j) store(out[j] + row, columns[j]);
  }
}

Columns<2> odds_of_logit(const PackArray& z) {
  const PackArray odds = exp(-min(abs(z), kFarLogit));
  return {odds, log1p(odds)};
}

template <class Formulas>
struct Loops {
  static constexpr int kSide = std::tuple_size_v<decltype(apply<Formulas::side>(nullptr, 0))>;
  static constexpr int kTheta = std::tuple_size_v<decltype(Formulas::theta(0.0))>;
  static_assert(kSide <= kMaxColumns && kTheta <= kMaxColumns);

  template <bool kDerivatives>
  [[gnu::flatten, gnu::noinline]] static void density(const double* const* in, double* const* out,
                                                      Index rows) {
    for (Index row = 0; row < rows; row += kArrayRows) {
      const auto u = load_columns<kSide>(in, row), v = load_columns<kSide>(in + kSide, row);
      const Density c = Formulas::density(u, v, load_columns<kTheta>(in + 2 * kSide, row));
      store(out[0] + row, c.log_value);
      if constexpr (kDerivatives) {
        store(out[1] + row, c.first_slope * u.back());
        store(out[2] + row, c.second_slope * v.back());
        store(out[3] + row, c.score);
        store(out[4] + row, c.curvature);
      }
    }
  }

  [[gnu::flatten]] static void complete(const Theta&, End& end) {
    const PackArray odds = set_probabilities(end);
    Columns<kSide> side;
    if constexpr (Formulas::kCoordinate == Coordinate::kLogit) {
      side = Formulas::side(Logit{end.logit, odds, log1p(odds)});
    } else {
      side = Formulas::side_of_end(end);
    }
    for (int j = 0; j < kSide; ++j) end.side[j] = side[j];
  }

  // An array is a column of doubles, so the loop above serves.
  static Differentiated density_of_ends(const End& u, const End& v, const Theta& theta) {
    const auto column = [](const PackArray& x) { return reinterpret_cast<const double*>(&x); };
    const double* in[2 * kSide + kTheta];
    std::transform(u.side.begin(), u.side.begin() + kSide, in, column);
    std::transform(v.side.begin(), v.side.begin() + kSide, in + kSide, column);
    std::transform(theta.begin(), theta.begin() + kTheta, in + 2 * kSide, column);
    Differentiated c;
    PackArray curvature;
    double* out[kDerivativeColumns];
    int count = 0;
    for (PackArray* x : {&c.value, &c.first, &c.second, &c.theta, &curvature}) {
      out[count++] = reinterpret_cast<double*>(x);
    }
    density<true>(in, out, kArrayRows);
    return c;
  }

  static EndFormulas ends() {
    if constexpr (kTheta == 0) {
      return {};
    } else {
      return {complete,         density_of_ends,   Formulas::conditional,
              Formulas::corner, Formulas::kSigned, Formulas::kCornerScale};
    }
  }

  static Copula copula() {
    return {kTheta > 0,
            Formulas::kCoordinate,
            kTakesLogit<Formulas::side> ? 3 : 1,
            kSide,
            kTheta,
            {transform<Formulas::theta, kTheta>},
            ends(),
            {transform<Formulas::side, kSide>},
            {transform<Formulas::side, kSide - 1>},
            {density<false>},
            {density<true>}};
  }
};

}  // namespace

const RowFormula kOddsOfLogit{transform<odds_of_logit, 2>};

void RowFormula::operator()(std::initializer_list<ConstView> in, View out) const {
  const double* inputs[3 * kMaxColumns] = {};
  double* outputs[kDerivativeColumns] = {};
  int count = 0;
  for (const ConstView& view : in) {
    for (Index j = 0; j < view.cols; ++j) inputs[count++] = view.col(j);
  }
  for (Index j = 0; j < out.cols; ++j) outputs[j] = out.col(j);
  const Index spare = out.rows % kArrayRows, whole = out.rows - spare;
  loop(inputs, outputs, whole);
  if (spare == 0) return;

  // The last rows fill an array with copies of the very last.
  double padded[3 * kMaxColumns][kArrayRows], results[kDerivativeColumns][kArrayRows] = {};
  for (int j = 0; j < count; ++j) {
    std::fill_n(padded[j], kArrayRows, inputs[j][out.rows - 1]);
    std::copy_n(inputs[j] + whole, spare, padded[j]);
    inputs[j] = padded[j];
  }
  for (Index j = 0; j < out.cols; ++j) outputs[j] = results[j];
  loop(inputs, outputs, kArrayRows);
  for (Index j = 0; j < out.cols; ++j) std::copy_n(results[j], spare, out.col(j) + whole);
}

Copula copula_named(const std::string& name) {
  if (name == "gaussian") return Loops<Gaussian>::copula();
  if (name == "t") return student();
  if (name == "clayton") return Loops<Clayton>::copula();
  if (name == "gumbel") return Loops<Gumbel>::copula();
  if (name == "frank") return Loops<Frank>::copula();
  if (name == "joe") return Loops<Joe>::copula();
  if (name == "independence") return Loops<Independence>::copula();
  throw std::invalid_argument("unknown copula " + name);
}

}  // namespace distboost::copulas
