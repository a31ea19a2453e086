#include "likelihood/classes.hpp"
#include "likelihood/hessian.hpp"
#include "math/normal.hpp"

namespace distboost {
namespace {

using simd::Mask, simd::Pack;

// The least exponent of a share that enters a product, which is then never subnormal.
constexpr double kLeastExponent = -300;
// An open end is this far beyond the other end and zero, where neither cdf differs from its limit.
constexpr double kOpen = -kLeastExponent;

// Of log(F(b) - F(a)) in two moves: a shift of both ends, and a rise of b alone.
struct Mass {
  Pack log;
  Pack by_shift, by_rise;
  Pack shift_shift, shift_rise, rise_rise;  // Minus the second derivatives.
};

// The mass is F(b) (1 - F(a)) (1 - exp(-width)), in which nothing cancels.
Mass logistic_mass(Pack a, Pack b, Pack width) {
  const Pack odds_a = exp(max(-abs(a), kLeastExponent)), odds_b = exp(max(-abs(b), kLeastExponent));
  const Pack near_a = 1.0 / (1.0 + odds_a), near_b = 1.0 / (1.0 + odds_b);
  const Pack below = select(a < 0.0, odds_a, 1.0) * near_a;
  const Pack above = select(b > 0.0, odds_b, 1.0) * near_b;
  const Pack at_a = odds_a * near_a * near_a, at_b = odds_b * near_b * near_b;
  const Pack inside = -expm1(max(-width, kLeastExponent)), excess = (1.0 - inside) / inside;
  return {min(b, 0.0) - max(a, 0.0) + log(near_a * near_b * inside),
          above - below,
          above + excess,
          at_a + at_b,
          at_b,
          at_b + excess / inside};
}

// Reflected so that the interval's middle is below zero, and in units of the density at its top.
Mass normal_mass(Pack a, Pack b, Pack width) {
  const Mask reflected = a + b > 0.0;
  const Pack low = select(reflected, -b, a), top = select(reflected, -a, b);
  const Pack ratio = exp(max(0.5 * width * (low + top), kLeastExponent));
  const Pack log_density = fma(top * top, -0.5, -math::kLogRoot2Pi);
  const Pack density = exp(max(log_density, kLeastExponent));
  const Pack beyond = math::mills_ratio(abs(top)), under = ratio * math::mills_ratio(-low);
  const Mask spans_zero = top > 0.0;
  const Pack mass = select(spans_zero, 1.0 - density * (beyond + under), beyond - under);
  const Pack at_top = select(spans_zero, density, 1.0) / mass, at_low = at_top * ratio;
  const Pack at_a = select(reflected, at_top, at_low), at_b = select(reflected, at_low, at_top);
  const Pack shift = at_b - at_a;
  return {log(mass) + select(spans_zero, 0.0, log_density),
          shift,
          at_b,
          max(at_b * b - at_a * a + shift * shift, 0.0),
          at_b * (b + shift),
          max(at_b * (b + at_b), 0.0)};
}

// Of a class between `lower` and `lower + width`, but for the end that the first and last lack.
Mass class_mass(bool probit, Pack lower, Pack width, Mask is_first, Mask is_last, Pack& upper) {
  const Pack top = lower + width, a = select(is_first, min(top, 0.0) - kOpen, lower);
  upper = select(is_last, max(lower, 0.0) + kOpen, top);
  const Pack size = select(is_first | is_last, upper - a, width);
  return probit ? normal_mass(a, upper, size) : logistic_mass(a, upper, size);
}

[[gnu::noinline]] Mass class_mass(bool probit, Pack lower, Pack width, bool is_first,
                                  bool is_last) {
  Pack unused;
  return class_mass(probit, lower, width, Pack(is_first) > 0.0, Pack(is_last) > 0.0, unused);
}

// The curvature in a rise that is left once the shift has been fitted.
Pack after_shift(Pack shift_shift, Pack shift_rise, Pack rise_rise) {
  return max(rise_rise - select(shift_shift > 0.0, square(shift_rise) / shift_shift, 0.0), 0.0);
}

// What a block's rows have of each member of Mass, and the upper end of their class.
struct Masses {
  double upper[kBlockRows], by_shift[kBlockRows], by_rise[kBlockRows];
  double shift_shift[kBlockRows], shift_rise[kBlockRows], rise_rise[kBlockRows];
};

class OrdinalMargin final : public Margin, FactoredInformation {
 public:
  OrdinalMargin(bool probit, std::vector<double> values, std::vector<PredictorBounds> bounds)
      : Margin(std::move(bounds)), probit_(probit), values_(std::move(values)) {}

  int response_columns() const override { return 1; }

  // The end of an interval may lie between two values, and then stands for the lower class.
  void prepare(ConstView response, View prepared) const override {
    const auto second = values_.begin() + 1;
    for (Index i = 0; i < response.rows; ++i) {
      prepared(i, 0) = std::upper_bound(second, values_.end(), response(i, 0)) - second;
    }
  }

  void locate(ConstView prepared, ConstView eta, Coordinate coordinate,
              const MarginRows& out) const override {
    const RowDerivatives& density = out.density;
    Masses m;
    evaluate(prepared.data, eta, density.score, density.log_likelihood, m);
    double slope[kBlockRows];
    if (out.coordinate) convert(eta.rows, m.upper, coordinate, out.coordinate, slope);
    if (!density.score) return;
    const bool has_slopes = out.coordinate && out.coordinate_slope;
    for_each_predictor(prepared.data, eta, density.score, [&](auto at, int k, const Moves& moves) {
      const Pack score = moves.shift * at.load(m.by_shift) + moves.rise * at.load(m.by_rise);
      at.store(density.score.col(k), select(moves.is_free, score, 0.0));
      if (density.curvature) {
        at.store(density.curvature.col(k), square(moves.shift) * at.load(m.shift_shift) +
                                               square(moves.rise) * at.load(m.rise_rise));
      }
      if (has_slopes) {
        const Pack own = (moves.shift + moves.rise) * at.load(slope);
        at.store(out.coordinate_slope.col(k), select(moves.is_free, own, 0.0));
      }
    });
  }

  // The mass is log-concave in the two moves, so their matrix has a Cholesky factor. The observed
  // diagonal comes from the gaps' log link. Otherwise half of the second factor's square gives way
  // to its expectation, as a gap would have no curvature where no row is in its class.
  const FactoredInformation* factored_information() const override { return this; }
  int factors() const override { return 2; }
  double sign() const override { return 1; }
  void information(ConstView prepared, ConstView eta, bool observed, View out) const override {
    Masses m;
    double first[kBlockRows], cut[kBlockRows];
    evaluate(prepared.data, eta, out, first, m);
    simd::for_each_pack(eta.rows, [&](auto at) {
      const Pack root = sqrt(at.load(m.shift_shift)), shift_rise = at.load(m.shift_rise);
      const Pack rest = after_shift(at.load(m.shift_shift), shift_rise, at.load(m.rise_rise));
      at.store(first, root);
      at.store(m.shift_rise, select(root > 0.0, shift_rise / root, 0.0));
      at.store(m.rise_rise, sqrt(observed ? rest : 0.5 * rest));
      at.store(cut, -predictor(at, eta, 0));
    });
    for_each_predictor(prepared.data, eta, out, [&](auto at, int k, const Moves& moves) {
      Pack diagonal = 0.0;
      if (k > 0 && observed) {
        const Pack score = moves.shift * at.load(m.by_shift) + moves.rise * at.load(m.by_rise);
        diagonal = select(moves.is_free, -score, 0.0);
      } else if (k > 0) {
        const Pack gap = at.load(out.col(k)), lower = at.load(cut);
        diagonal = 0.5 * expected_rest(lower, gap);
        at.store(cut, lower + gap);
      }
      at.store(out.col(k), diagonal);
      at.store(out.col(parameters() + k),
               moves.shift * at.load(first) + moves.rise * at.load(m.shift_rise));
      at.store(out.col(2 * parameters() + k), moves.rise * at.load(m.rise_rise));
    });
  }

 private:
  // How far one predictor shifts a row's class, and how far it raises its upper end alone.
  struct Moves {
    Pack shift, rise;
    Mask is_free;
  };

  template <class At>
  Pack predictor(At at, ConstView eta, int k) const {
    return simd::clamp(at.load(eta.col(k)), bounds(k).lower, bounds(k).upper);
  }

  // That curvature in a class's log gap, times its probability.
  [[gnu::noinline]] Pack expected_rest(Pack lower, Pack gap) const {
    const Mass own = class_mass(probit_, lower, gap, false, false);
    return exp(max(own.log, kLeastExponent)) * square(gap) *
           after_shift(own.shift_shift, own.shift_rise, own.rise_rise);
  }

  // Leaves the gaps in the columns of `gaps` from the second on, unless that is absent.
  [[gnu::flatten]] void evaluate(const double* y, ConstView eta, View gaps, double* log_mass,
                                 Masses& m) const {
    double lower[kBlockRows], width[kBlockRows], spare[kBlockRows];
    simd::for_each_pack(eta.rows, [&](auto at) { at.store(lower, -predictor(at, eta, 0)); });
    std::fill_n(width, eta.rows, 0.0);
    for (int k = 1; k < parameters(); ++k) {
      double* gap = gaps ? gaps.col(k) : spare;
      write_gap(eta, k, gap);
      simd::for_each_pack(eta.rows, [&](auto at) {
        const Pack own = at.load(gap), code = at.load(y);
        at.store(lower, at.load(lower) + select(code > Pack(k), own, 0.0));
        at.store(width, select(code == Pack(k), own, at.load(width)));
      });
    }
    simd::for_each_costly_pack(eta.rows, [&](simd::AnyPack at) {
      const Pack code = at.load(y);
      Pack b;
      const Mass mass = class_mass(probit_, at.load(lower), at.load(width), code < 1.0,
                                   code >= Pack(parameters()), b);
      at.store(log_mass, mass.log);
      at.store(m.upper, b);
      at.store(m.by_shift, mass.by_shift), at.store(m.by_rise, mass.by_rise);
      at.store(m.shift_shift, mass.shift_shift), at.store(m.shift_rise, mass.shift_rise);
      at.store(m.rise_rise, mass.rise_rise);
    });
  }

  // Most gaps have no terms, and then one exponential serves all rows.
  void write_gap(ConstView eta, int k, double* gap) const {
    bool is_constant = true;
    const Pack first = eta(0, k);
    simd::for_each_pack(eta.rows,
                        [&](auto at) { is_constant &= all(at.load(eta.col(k)) == first); });
    const Pack shared = exp(simd::clamp(first, bounds(k).lower, bounds(k).upper));
    simd::for_each_pack(eta.rows, [&](auto at) {
      at.store(gap, is_constant ? shared : exp(predictor(at, eta, k)));
    });
  }

  template <class Visit>
  [[gnu::flatten]] void for_each_predictor(const double* y, ConstView eta, ConstView gaps,
                                           const Visit& visit) const {
    for (int k = 0; k < parameters(); ++k) {
      simd::for_each_pack(eta.rows, [&](auto at) {
        const Mask is_free = predictor(at, eta, k) == at.load(eta.col(k));
        if (k == 0) return visit(at, k, Moves{-1.0, 0.0, is_free});
        const Pack gap = at.load(gaps.col(k)), code = at.load(y);
        visit(at, k,
              Moves{select(code > Pack(k), gap, 0.0), select(code == Pack(k), gap, 0.0), is_free});
      });
    }
  }

  void convert(Index rows, const double* upper, Coordinate to, double* out, double* slope) const {
    std::copy_n(upper, rows, out), std::fill_n(slope, rows, 1.0);
    if (probit_ && to == Coordinate::kLogit) math::to_logits(rows, out, slope);
    if (!probit_ && to != Coordinate::kLogit) math::to_normal_scores(rows, out, slope);
  }

  bool probit_;
  std::vector<double> values_;
};

}  // namespace

std::shared_ptr<Margin> make_ordinal_margin(bool probit, std::vector<double> values,
                                            std::vector<PredictorBounds> bounds) {
  if (values.size() != bounds.size() + 1) throw std::invalid_argument("each class needs a value");
  return std::make_shared<OrdinalMargin>(probit, std::move(values), std::move(bounds));
}

void ordinal_log_probabilities(bool probit, ConstView parameters, View out) {
  simd::for_each_costly_pack(out.rows, [&](simd::AnyPack at) {
    Pack lower = -at.load(parameters.data);
    for (Index k = 0; k < out.cols; ++k) {
      const bool is_first = k == 0, is_last = k == parameters.cols;
      const Pack gap = is_first || is_last ? 0.0 : at.load(parameters.col(k));
      at.store(out.col(k), class_mass(probit, lower, gap, is_first, is_last).log);
      lower += gap;
    }
  });
}

}  // namespace distboost
