// Sorts rows by their kind for differences.hpp. A row for which those cancel goes to
// quadrature.hpp.
#include "copulas/rectangle.hpp"

#include "copulas/differences.hpp"
#include "copulas/ends.hpp"
#include "copulas/quadrature.hpp"
#include "math/constants.hpp"

namespace distboost::copulas {
namespace {

using math::kInfinity, simd::Pack;

// A table has the columns of a second end only in a block where some row needs them.
bool has_second_ends(ConstView side) {
  simd::Mask found = Pack(0.0) < 0.0;
  simd::for_each_pack(side.rows, [&](auto at) {
    const Pack width = at.load(side.col(1)) - at.load(side.col(0));
    found = found | ((width > 0.0) & (width < kInfinity));
  });
  return any(found);
}

// Where a row has no such end, the other one stands in for it.
Pack logit_of_end(int end, Pack lower, Pack upper) {
  const Pack own = end == 0 ? lower : upper, other = end == 0 ? upper : lower;
  return select(abs(own) < kInfinity, own, select(abs(other) < kInfinity, other, 0.0));
}

void load_side(const Copula& copula, ConstView table, int count, const ArrayRows& rows,
               Side& side) {
  side.count = count;
  rows.load(table.col(0), side.lower), rows.load(table.col(1), side.upper);
  for (int e = 0, column = 2; e < count; ++e, column += 2 + copula.side_columns) {
    rows.load(table.col(column), side.ends[e].value);
    rows.load(table.col(column + 1), side.ends[e].complement);
    rows.load(table.middle_cols(column + 2, copula.side_columns), side.ends[e].side);
  }
  simd::for_each_of_array([&](auto at) {
    const Pack lower = at(side.lower), upper = at(side.upper);
    const simd::Mask has_lower = lower > -kInfinity, has_upper = upper < kInfinity;
    const Pack first = select(has_lower, lower, upper);
    at(side.ends[0].logit) = first, at(side.ends[1].logit) = select(has_upper, upper, first);
    at(side.signs[0]) = select(has_lower, -1.0, 1.0);
    at(side.signs[1]) = select(has_lower & has_upper, 1.0, 0.0);
  });
}

// Whether the first side is an interval, plus two if the second is.
enum Kind { kBothPoints, kSecondIsPoint, kFirstIsPoint, kIntervals, kUninformative, kKinds };

struct Block {
  const Copula& copula;
  ConstView sides[2], predictors, theta;
  View out;

  void evaluate(Kind kind, const int (&end_counts)[2], const ArrayRows& rows) const {
    Side u, v;
    load_side(copula, sides[0], kind & 1 ? end_counts[0] : 1, rows, u);
    load_side(copula, sides[1], kind & 2 ? end_counts[1] : 1, rows, v);
    const MaskArray is_lower[] = {u.signs[0] < 0.0, v.signs[0] < 0.0};
    Theta parameters;
    rows.load(theta, parameters);
    Mean mean;
    if (kind == kBothPoints) {
      of_points(copula, u.ends[0], v.ends[0], parameters, mean);
    } else if (kind == kFirstIsPoint) {
      given_point(copula, u.ends[0], v, parameters, 0, mean);
    } else if (kind == kSecondIsPoint) {
      given_point(copula, v.ends[0], u, parameters, 1, mean);
    } else {
      of_intervals(copula, u, v, rows.load(predictors.col(0)), parameters, mean);
    }
    rows.store(out.col(0), mean.log_value);
    for (int s = 0; s < 2; ++s) {
      PackArray &first = mean.slopes[s][0], &second = mean.slopes[s][1];
      const bool has_second = (s == 0 ? u : v).count > 1;
      simd::for_each_of_array([&](auto at) {
        at(second) = select(at(is_lower[s]), has_second ? at(second) : 0.0, at(first));
        at(first) = select(at(is_lower[s]), at(first), 0.0);
      });
      rows.store(out.col(1 + 2 * s), first), rows.store(out.col(2 + 2 * s), second);
    }
    rows.store(out.col(1 + kRectangleEnds), mean.theta);
    if (copula.predictors > 1) rows.store(out.col(2 + kRectangleEnds), mean.shape);
  }

  // The rows of a kind are not listed if they are all the rows.
  void sort(int (&listed)[kKinds][kBlockRows], int (&counts)[kKinds]) const {
    double kinds[kBlockRows] = {};
    simd::for_each_pack(out.rows, [&](auto at) {
      const Pack a = at.load(sides[0].col(0)), b = at.load(sides[0].col(1));
      const Pack c = at.load(sides[1].col(0)), d = at.load(sides[1].col(1));
      const simd::Mask informs =
          (min(abs(a), abs(b)) < kInfinity) & (min(abs(c), abs(d)) < kInfinity);
      const Pack kind = select(a < b, 1.0, 0.0) + select(c < d, 2.0, 0.0);
      at.store(kinds, select(informs, kind, double{kUninformative}));
    });
    const double first = kinds[0];
    bool is_mixed = first == kUninformative;
    simd::for_each_pack(out.rows, [&](auto at) { is_mixed |= !all(at.load(kinds) == first); });
    if (!is_mixed) counts[static_cast<int>(first)] = out.rows;
    for (int i = 0; is_mixed && i < out.rows; ++i) {
      const int kind = kinds[i];
      listed[kind][counts[kind]++] = i;
    }
  }

  void run() const {
    int listed[kKinds][kBlockRows], counts[kKinds] = {};
    sort(listed, counts);
    const int end_counts[] = {1 + has_second_ends(sides[0]), 1 + has_second_ends(sides[1])};
    for (const Kind kind : {kBothPoints, kSecondIsPoint, kFirstIsPoint, kIntervals}) {
      for_each_range(counts[kind], kArrayRows, [&](Index first, Index count) {
        evaluate(kind, end_counts,
                 {counts[kind] == out.rows ? nullptr : listed[kind] + first, first, count});
      });
    }
    for (int n = 0; n < counts[kUninformative]; ++n) {
      for (Index j = 0; j < out.cols; ++j) out(listed[kUninformative][n], j) = 0;
    }
    bool is_whole = true;
    simd::for_each_pack(out.rows,
                        [&](auto at) { is_whole &= all(at.load(out.data) == at.load(out.data)); });
    int* lost = listed[0];
    Index count = 0;
    for (int i = 0; !is_whole && i < out.rows; ++i) {
      if (std::isnan(out(i, 0))) lost[count++] = i;
    }
    for_each_range(count, kIntegratedRows,
                   [&](Index first, Index n) { integrate(lost + first, n); });
  }

  void integrate(const int* rows, Index count) const {
    double rectangles[kMaxRectangleColumns][kIntegratedRows];
    double results[1 + kMaxRectangleColumns][kIntegratedRows];
    for (Index i = 0; i < count; ++i) {
      for (int j = 0; j < kRectangleEnds; ++j) rectangles[j][i] = sides[j / 2](rows[i], j % 2);
      for (int k = 0; k < copula.predictors; ++k) {
        rectangles[kRectangleEnds + k][i] = predictors(rows[i], k);
      }
    }
    integrate_rectangles(copula, {rectangles[0], count, out.cols - 1, kIntegratedRows},
                         {results[0], count, out.cols, kIntegratedRows});
    for (Index i = 0; i < count; ++i) {
      for (Index j = 0; j < out.cols; ++j) out(rows[i], j) = results[j][i];
    }
  }
};

}  // namespace

void transform_side(const Copula& copula, ConstView theta, View side) {
  if (copula.predictors == 0) return;
  for_each_range(side.rows, kBlockRows, [&](Index start, Index rows) {
    const int end_count = 1 + has_second_ends(side.middle_rows(start, rows));
    for_each_range(rows, kArrayRows, [&](Index first, Index count) {
      const ArrayRows at{nullptr, start + first, count};
      const PackArray lower = at.load(side.col(0)), upper = at.load(side.col(1));
      Theta parameters;
      if (copula.predictors > 1) at.load(theta, parameters);
      for (int e = 0, column = 2; e < end_count; ++e) {
        End end;
        simd::for_each_of_array(
            [&](auto of) { of(end.logit) = logit_of_end(e, of(lower), of(upper)); });
        copula.ends.complete(parameters, end);
        at.store(side.col(column++), end.value);
        at.store(side.col(column++), end.complement);
        for (int j = 0; j < copula.side_columns; ++j) at.store(side.col(column++), end.side[j]);
      }
    });
  });
}

void log_mean_density(const Copula& copula, ConstView first, ConstView second, ConstView predictors,
                      ConstView theta, View out) {
  if (copula.predictors == 0) {
    for (Index j = 0; j < out.cols; ++j) std::fill_n(out.col(j), out.rows, 0.0);
    return;
  }
  for_each_range(out.rows, kBlockRows, [&](Index start, Index count) {
    const auto run = [&](auto view) { return view.middle_rows(start, count); };
    Block{copula, {run(first), run(second)}, run(predictors), run(theta), run(out)}.run();
  });
}

void log_mean_density(const Copula& copula, ConstView rectangles, View out) {
  constexpr Index kRows = kBlockRows / 2;
  double tables[2][kMaxSideColumns * kRows], parameters[kMaxColumns * kRows];
  for_each_range(out.rows, kRows, [&](Index first, Index count) {
    const ConstView rows = rectangles.middle_rows(first, count);
    const ConstView predictors = rows.middle_cols(kRectangleEnds, copula.predictors);
    const View theta{parameters, count, copula.theta_columns, kRows};
    copula.theta({predictors}, theta);
    View sides[2];
    for (int s = 0; s < 2; ++s) {
      sides[s] = {tables[s], count, side_table_columns(copula), kRows};
      copy(rows.middle_cols(2 * s, 2), sides[s].middle_cols(0, 2));
      transform_side(copula, theta, sides[s]);
    }
    log_mean_density(copula, sides[0], sides[1], predictors, theta, out.middle_rows(first, count));
  });
}

}  // namespace distboost::copulas
