// The points of a row have a Normal density. Given them, its intervals are a bivariate rectangle.
// Which responses are which differs between the lanes, so indicators select them.
#include "copulas/multivariate_gaussian.hpp"

#include <utility>
#include <vector>

#include "copulas/rectangle.hpp"
#include "math/normal.hpp"

namespace distboost::copulas {
namespace {

using math::kInfinity;
using simd::Pack;
using Values = std::vector<PackArray>;

// Rounding can leave no variance given the other responses.
constexpr double kLeastVariance = 1e-14;
// A narrower interval is widened to this, which moves its mean density by about its square.
constexpr double kLeastWidth = 1e-5;

struct SlopedArray {
  PackArray value, slope;
};

SlopedArray logit_of_normal_score(const PackArray& x) {
  SlopedArray out;
  for (Index i = 0; i < simd::kArrayPacks; ++i) {
    const Sloped own = math::logit_of_normal_score(x.packs[i]);
    out.value.packs[i] = own.value, out.slope.packs[i] = own.slope;
  }
  return out;
}

PackArray is_below(const PackArray& a, const PackArray& b) { return select(a < b, 1.0, 0.0); }

bool is_any(const PackArray& indicator) {
  return std::any_of(std::begin(indicator.packs), std::end(indicator.packs),
                     [](Pack x) { return any(x > 0.0); });
}

PackArray dot(const Values& a, const Values& b) {
  PackArray sum = 0.0;
  for (std::size_t j = 0; j < a.size(); ++j) sum = sum + a[j] * b[j];
  return sum;
}

// A side between two normal scores. An open end has the score zero, and `is_open` one.
struct Response {
  PackArray ends[2], is_open[2];
};

// A side's logits with their slopes, and the log of its standard Normal mass with its slopes.
struct NormalMass {
  SlopedArray logits[2];
  PackArray log_mass, slopes[2];

  explicit NormalMass(const Response& side) {
    PackArray beyond[2];
    log_mass = 0.0;
    for (int e = 0; e < 2; ++e) {
      const double sign = 2 * e - 1;
      const MaskArray is_open = 0.0 < side.is_open[e];
      const SlopedArray own = logit_of_normal_score(side.ends[e]);
      logits[e] = {select(is_open, sign * kInfinity, own.value), select(is_open, 0.0, own.slope)};
      const PackArray inward = sign * logits[e].value, odds = exp(-min(abs(inward), kFarLogit));
      log_mass = log_mass + min(inward, 0.0) - log1p(odds);
      beyond[e] = select(inward < 0.0, 1.0, odds) / (1.0 + odds);
    }
    const PackArray rest = -expm1(max(logits[0].value - logits[1].value, -kFarLogit));
    log_mass = log_mass + log(rest);
    for (int e = 0; e < 2; ++e) {
      slopes[e] = (2.0 * e - 1) * (beyond[e] + (1.0 - rest) / rest) * logits[e].slope;
    }
  }
};

class Box {
 public:
  explicit Box(int size)
      : size_(size),
        sides_(size),
        is_point_(size),
        is_interval_{Values(size), Values(size)},
        rho_(size * size),
        rest_(size * size),
        root_(size * size),
        correlation_(size * size),
        precision_(size * size),
        by_correlation_(size * size),
        alpha_(size) {}

  // `in` and `out` have an array for each column.
  void evaluate(const Values& in, Values& out) {
    const PackArray intervals = read_sides(in);
    correlate(&in[2 * size_]);
    PackArray* by_end = &out[1];
    out[0] = add_points(by_end);
    if (is_any(intervals)) out[0] = out[0] + add_intervals(by_end);
    out[0] = select(2.0 < intervals, math::kNaN, out[0]);
    write_predictor_slopes(by_end + 2 * size_);
  }

 private:
  PackArray& at(Values& matrix, int i, int j) const { return matrix[i * size_ + j]; }
  int pair(int i, int j) const { return correlation_place(size_, i, j); }

  Values times(Values& matrix, const Values& vector) const {
    Values product(size_, 0.0);
    for (int i = 0; i < size_; ++i) {
      for (int j = 0; j < size_; ++j) product[i] = product[i] + at(matrix, i, j) * vector[j];
    }
    return product;
  }

  // Adds the symmetric part of weight * a b'.
  void add_outer(const PackArray& weight, const Values& a, const Values& b) {
    for (int i = 0; i < size_; ++i) {
      for (int j = 0; j <= i; ++j) {
        PackArray& entry = at(by_correlation_, i, j);
        at(by_correlation_, j, i) = entry = entry + 0.5 * weight * (a[i] * b[j] + a[j] * b[i]);
      }
    }
  }

  // Returns the number of intervals.
  PackArray read_sides(const Values& in) {
    PackArray count = 0.0;
    for (int j = 0; j < size_; ++j) {
      Response& side = sides_[j];
      const PackArray is_wide = is_below(in[2 * j], in[2 * j + 1]);
      for (int e = 0; e < 2; ++e) {
        side.is_open[e] = 1.0 - is_below(abs(in[2 * j + e]), kInfinity);
        side.ends[e] = select(0.0 < side.is_open[e], 0.0, in[2 * j + e]);
      }
      const PackArray is_interval = is_wide * (1.0 - side.is_open[0] * side.is_open[1]);
      is_point_[j] = (1.0 - is_wide) * (1.0 - side.is_open[1]);
      is_interval_[0][j] = is_interval * is_below(count, 1.0);
      is_interval_[1][j] = is_interval * (1.0 - is_below(count, 1.0));
      count = count + is_interval;
    }
    return count;
  }

  void correlate(const PackArray* predictors) {
    for (int i = 0; i < size_; ++i) {
      const auto partial = [&](int j, const PackArray& length) {
        const PackArray power = exp(predictors[pair(i, j)]), inverse = 1.0 / (power * power + 1.0);
        const PackArray sech = 2.0 * power * inverse;
        at(rest_, i, j) = length * sech * sech;
        return std::pair{at(rho_, i, j) = 1.0 - 2.0 * inverse, sech};
      };
      write_root_row(i, partial, &at(root_, i, 0));
      for (int j = 0; j <= i; ++j) {
        PackArray sum = 0.0;
        for (int k = 0; k <= j; ++k) sum = sum + at(root_, i, k) * at(root_, j, k);
        at(correlation_, i, j) = at(correlation_, j, i) = sum;
      }
    }
  }

  // Inverts the points' correlations by sweeping, and returns the log of their copula density.
  PackArray add_points(PackArray* by_end) {
    Values& inverse = precision_;
    Values z(size_);
    for (int i = 0; i < size_; ++i) {
      z[i] = is_point_[i] * sides_[i].ends[1];
      for (int j = 0; j < size_; ++j) {
        at(inverse, i, j) = i == j ? 1.0 : is_point_[i] * is_point_[j] * at(correlation_, i, j);
      }
    }
    PackArray log_determinant = 0.0;
    for (int k = 0; k < size_; ++k) {
      const PackArray pivot = max(at(inverse, k, k), kLeastVariance), scale = 1.0 / pivot;
      if (k > 0) log_determinant = log_determinant + log(pivot);
      at(inverse, k, k) = 1.0;
      for (int j = 0; j < size_; ++j) at(inverse, k, j) = at(inverse, k, j) * scale;
      for (int i = 0; i < size_; ++i) {
        if (i == k) continue;
        const PackArray factor = std::exchange(at(inverse, i, k), 0.0);
        for (int j = 0; j < size_; ++j)
          at(inverse, i, j) = at(inverse, i, j) - factor * at(inverse, k, j);
      }
    }
    for (int i = 0; i < size_; ++i) at(inverse, i, i) = at(inverse, i, i) * is_point_[i];
    alpha_ = times(inverse, z);
    for (int i = 0; i < size_; ++i) {
      by_end[2 * i] = 0.0, by_end[2 * i + 1] = z[i] - alpha_[i];
      for (int j = 0; j < size_; ++j) {
        at(by_correlation_, i, j) = 0.5 * (alpha_[i] * alpha_[j] - at(inverse, i, j));
      }
    }
    return 0.5 * (dot(z, z) - dot(z, alpha_) - log_determinant);
  }

  // The interval that an indicator selects, or the whole line.
  Response side_of(const Values& chosen) const {
    Response side{{0.0, 0.0}, {1.0, 1.0}};
    for (int j = 0; j < size_; ++j) {
      for (int e = 0; e < 2; ++e) {
        side.ends[e] = side.ends[e] + chosen[j] * sides_[j].ends[e];
        side.is_open[e] = side.is_open[e] - chosen[j] * (1.0 - sides_[j].is_open[e]);
      }
    }
    const PackArray lacking = max(kLeastWidth - (side.ends[1] - side.ends[0]), 0.0);
    const PackArray half = 0.5 * lacking * (1.0 - side.is_open[0]) * (1.0 - side.is_open[1]);
    side.ends[0] = side.ends[0] - half, side.ends[1] = side.ends[1] + half;
    return side;
  }

  // The log of the intervals' probability given the points, over the product of their own.
  PackArray add_intervals(PackArray* by_end) {
    static const Copula gaussian = copula_named("gaussian");
    Values columns[2], weights[2], residuals[2];
    PackArray sd[2];
    Response given[2];
    std::vector<NormalMass> own, conditional;
    double rectangle[kRectangleEnds + 1][kArrayRows], mean[kRectangleEnds + 2][kArrayRows];
    for (int a = 0; a < 2; ++a) {
      columns[a] = times(correlation_, is_interval_[a]);
      residuals[a] = weights[a] = times(precision_, columns[a]);
      for (int j = 0; j < size_; ++j) residuals[a][j] = is_interval_[a][j] - weights[a][j];
      sd[a] = sqrt(max(1.0 - dot(columns[a], weights[a]), kLeastVariance));
      own.emplace_back(given[a] = side_of(is_interval_[a]));
      const PackArray centre = dot(columns[a], alpha_);
      for (PackArray& end : given[a].ends) end = (end - centre) / sd[a];
      conditional.emplace_back(given[a]);
      for (int e = 0; e < 2; ++e) store(rectangle[2 * a + e], conditional[a].logits[e].value);
    }
    const PackArray rho =
        max(min(dot(residuals[0], columns[1]) / (sd[0] * sd[1]), 1 - 1e-10), 1e-10 - 1);
    store(rectangle[kRectangleEnds], 0.5 * (log1p(rho) - log1p(-rho)));
    log_mean_density(gaussian, {rectangle[0], kArrayRows, kRectangleEnds + 1, kArrayRows},
                     {mean[0], kArrayRows, kRectangleEnds + 2, kArrayRows});

    const PackArray by_rho = simd::load_array(mean[kRectangleEnds + 1]) / (1.0 - rho * rho);
    add_outer(by_rho / (sd[0] * sd[1]), residuals[0], residuals[1]);
    PackArray total = simd::load_array(mean[0]);
    for (int a = 0; a < 2; ++a) {
      total = total + conditional[a].log_mass - own[a].log_mass;
      PackArray by_centre = 0.0, by_log_sd = -by_rho * rho;
      for (int e = 0; e < 2; ++e) {
        const PackArray slope = conditional[a].slopes[e] + simd::load_array(mean[1 + 2 * a + e]) *
                                                               conditional[a].logits[e].slope;
        by_centre = by_centre - slope / sd[a], by_log_sd = by_log_sd - slope * given[a].ends[e];
        const PackArray by_own_end = slope / sd[a] - own[a].slopes[e];
        for (int j = 0; j < size_; ++j) {
          by_end[2 * j + e] = by_end[2 * j + e] + is_interval_[a][j] * by_own_end;
        }
      }
      for (int j = 0; j < size_; ++j)
        by_end[2 * j + 1] = by_end[2 * j + 1] + by_centre * weights[a][j];
      add_outer(by_centre, residuals[a], alpha_);
      add_outer(0.5 * by_log_sd / (sd[a] * sd[a]), residuals[a], residuals[a]);
    }
    return total;
  }

  void write_predictor_slopes(PackArray* out) {
    for (int i = 1; i < size_; ++i) {
      PackArray by_log_rest = 0.0;
      for (int j = i; j >= 0; --j) {
        PackArray by_root = 0.0;
        for (int k = j; k < size_; ++k)
          by_root = by_root + at(by_correlation_, i, k) * at(root_, k, j);
        if (j < i)
          out[pair(i, j)] = 2.0 * (by_root * at(rest_, i, j) - at(rho_, i, j) * by_log_rest);
        by_log_rest = by_log_rest + by_root * at(root_, i, j);
      }
    }
  }

  int size_;
  std::vector<Response> sides_;
  Values is_point_, is_interval_[2];
  // By rows. `rest_` has the slope of the root's entry in its own predictor.
  Values rho_, rest_, root_, correlation_, precision_, by_correlation_;
  Values alpha_;  // The precision times the points' normal scores.
};

}  // namespace

void log_mean_gaussian_density(int responses, ConstView boxes, View out) {
  Box box(responses);
  Values in(boxes.cols), results(out.cols);
  double lanes[kArrayRows];
  for_each_range(boxes.rows, kArrayRows, [&](Index first, Index count) {
    for (Index j = 0; j < boxes.cols; ++j) {
      std::fill(std::copy_n(boxes.col(j) + first, count, lanes), std::end(lanes), boxes(first, j));
      in[j] = simd::load_array(lanes);
    }
    box.evaluate(in, results);
    for (Index j = 0; j < out.cols; ++j) {
      store(lanes, results[j]);
      std::copy_n(lanes, count, out.col(j) + first);
    }
  });
}

}  // namespace distboost::copulas
