#include "likelihood/classes.hpp"
#include "likelihood/hessian.hpp"
#include "simd/pack.hpp"

namespace distboost {
namespace {

using simd::Pack;

// The least log of a probability that enters a product, which is then never subnormal.
constexpr double kLeastLog = -300;

class MultinomialMargin final : public Margin, FactoredInformation {
 public:
  MultinomialMargin(bool symmetric, std::vector<PredictorBounds> bounds)
      : Margin(std::move(bounds)), symmetric_(symmetric) {}

  int response_columns() const override { return 1; }

  void locate(ConstView prepared, ConstView eta, Coordinate, const MarginRows& out) const override {
    if (out.coordinate) throw std::invalid_argument("unordered classes have no cdf");
    const RowDerivatives& density = out.density;
    double inverse[kBlockRows];
    normalise(eta, density.score, inverse, density.log_likelihood);
    for (Index i = 0; i < eta.rows; ++i) {
      const double y = prepared(i, 0);
      if (!(y >= 0 && y < parameters() + !symmetric_)) {
        density.log_likelihood[i] = -std::numeric_limits<double>::infinity();
      } else if (y > 0 || symmetric_) {
        const int k = (y > 0 ? static_cast<int>(y) : parameters()) - 1;
        density.log_likelihood[i] += std::clamp(eta(i, k), bounds(k).lower, bounds(k).upper);
      }
    }
    for (int k = 0; density.score && k < parameters(); ++k) {
      const Pack own = symmetric_ && k + 1 == parameters() ? 0 : k + 1;
      const Pack lower = bounds(k).lower, upper = bounds(k).upper;
      simd::for_each_pack(eta.rows, [&](auto at) {
        const Pack p = at.load(density.score.col(k)) * at.load(inverse), raw = at.load(eta.col(k));
        const Pack score = select(at.load(prepared.data) == own, 1.0, 0.0) - p;
        at.store(density.score.col(k), select((lower <= raw) & (raw <= upper), score, 0.0));
        if (density.curvature) at.store(density.curvature.col(k), p * max(1.0 - p, 0.0));
      });
    }
  }

  // diag(p) - p p', whatever the class.
  const FactoredInformation* factored_information() const override { return this; }
  int factors() const override { return 1; }
  double sign() const override { return -1; }
  void information(ConstView, ConstView eta, bool, View out) const override {
    double inverse[kBlockRows], unused[kBlockRows];
    normalise(eta, out, inverse, unused);
    for (int k = 0; k < parameters(); ++k) {
      simd::for_each_pack(eta.rows, [&](auto at) {
        const Pack p = at.load(out.col(k)) * at.load(inverse);
        at.store(out.col(k), p);
        at.store(out.col(parameters() + k), p);
      });
    }
  }

  // The probabilities are `shares` times `inverse`, and their logs eta plus `log_inverse`.
  [[gnu::flatten, gnu::noinline]] void normalise(ConstView eta, View shares, double* inverse,
                                                 double* log_inverse) const {
    double *most = log_inverse, *total = inverse;
    const auto predictor = [&](auto at, int k) {
      return simd::clamp(at.load(eta.col(k)), bounds(k).lower, bounds(k).upper);
    };
    std::fill_n(most, eta.rows, symmetric_ ? std::numeric_limits<double>::lowest() : 0.0);
    for (int k = 0; k < parameters(); ++k) {
      simd::for_each_pack(eta.rows,
                          [&](auto at) { at.store(most, max(at.load(most), predictor(at, k))); });
    }
    simd::for_each_pack(eta.rows, [&](auto at) {
      at.store(total, symmetric_ ? Pack(0.0) : exp(max(-at.load(most), kLeastLog)));
    });
    for (int k = 0; k < parameters(); ++k) {
      simd::for_each_pack(eta.rows, [&](auto at) {
        const Pack share = exp(max(predictor(at, k) - at.load(most), kLeastLog));
        at.store(total, at.load(total) + share);
        if (shares) at.store(shares.col(k), share);
      });
    }
    simd::for_each_pack(eta.rows, [&](auto at) {
      const Pack all = at.load(total);
      at.store(log_inverse, -(at.load(most) + log(all)));
      at.store(inverse, 1.0 / all);
    });
  }

 private:
  bool symmetric_;
};

}  // namespace

std::shared_ptr<Margin> make_multinomial_margin(bool symmetric,
                                                std::vector<PredictorBounds> bounds) {
  return std::make_shared<MultinomialMargin>(symmetric, std::move(bounds));
}

void multinomial_log_probabilities(ConstView eta, View out) {
  const double far = std::numeric_limits<double>::infinity();
  const MultinomialMargin margin(
      false, std::vector<PredictorBounds>(eta.cols, {-far, far, -far, far, far}));
  for_each_range(eta.rows, kBlockRows, [&](Index first, Index count) {
    double unused[kBlockRows];
    margin.normalise(eta.middle_rows(first, count), {}, unused, out.data + first);
  });
  for (Index k = 0; k < eta.cols; ++k) {
    for (Index i = 0; i < eta.rows; ++i) out(i, k + 1) = out(i, 0) + eta(i, k);
  }
}

}  // namespace distboost
