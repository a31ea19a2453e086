// Runs the kernels of families/vectorised.hpp over blocks of rows.
#include <type_traits>

#include "families/vectorised_counts.hpp"
#include "likelihood/univariate.hpp"

namespace distboost {
namespace {

using simd::Pack;

// A pass of its own: two short loops keep the processor busier than one long one.
template <Coordinate kTo>
void convert_coordinates(Index rows, int parameters, const MarginRows& out) {
  simd::for_each_pack(rows, [&](auto at) {
    const Pack from = at.load(out.coordinate);
    const simd::Sloped to = kTo == Coordinate::kLogit ? simd::logit_of_normal_score(from)
                                                      : simd::normal_score_of_logit(from);
    at.store(out.coordinate, to.value);
    if (!out.coordinate_slope) return;
    for (int k = 0; k < parameters; ++k) {
      at.store(out.coordinate_slope.col(k), at.load(out.coordinate_slope.col(k)) * to.slope);
    }
  });
}

template <class Kernel, class = void>
constexpr int kStages = 0;
template <class Kernel>
constexpr int kStages<Kernel, std::void_t<decltype(Kernel::kStages)>> = Kernel::kStages;

template <class Kernel, class = void>
constexpr bool kPlaces = false;
template <class Kernel>
constexpr bool kPlaces<Kernel, std::void_t<decltype(&Kernel::place)>> = true;

template <class Kernel, class = void>
constexpr bool kSurvives = false;
template <class Kernel>
constexpr bool kSurvives<Kernel, std::void_t<decltype(&Kernel::survival)>> = true;

template <class Kernel, class = void>
constexpr bool kIsPartial = false;
template <class Kernel>
constexpr bool kIsPartial<Kernel, std::void_t<decltype(&Kernel::applies)>> = true;

template <class Kernel>
class VectorisedMargin final : public ScalarMargin {
  static constexpr int K = Kernel::kParameters;

 public:
  using ScalarMargin::ScalarMargin;

  int prepared_columns() const override { return Kernel::kPrepared; }

  bool writes_odds() const override {
    if constexpr (Kernel::kLocates) return Kernel::kCoordinate == Coordinate::kLogit;
    return false;
  }

  bool writes_survival() const override { return kSurvives<Kernel>; }

  void prepare(ConstView response, View prepared) const override {
    for (Index i = 0; i < response.rows; ++i) {
      double row[Kernel::kPrepared];
      Kernel::prepare(response(i, 0), row);
      if constexpr (kIsPartial<Kernel>) row[1] = response(i, 1);
      for (int j = 0; j < Kernel::kPrepared; ++j) prepared(i, j) = row[j];
    }
  }

  void locate(ConstView prepared, ConstView eta, Coordinate coordinate,
              const MarginRows& out) const override {
    if constexpr (kIsPartial<Kernel>) {
      if (!Kernel::applies(prepared)) return ScalarMargin::locate(prepared, eta, coordinate, out);
    }
    if (out.density.score) {
      run<true>(prepared, eta, out);
    } else {
      run<false>(prepared, eta, out);
    }
    if (!out.coordinate) return;
    if constexpr (kPlaces<Kernel>) {
      for (Index i = 0; i < eta.rows; ++i) {
        if (!std::isnan(out.coordinate[i])) continue;
        write_coordinates(prepared.middle_rows(i, 1), eta.middle_rows(i, 1), Coordinate::kLogit,
                          {{}, out.coordinate + i, out.coordinate_slope.middle_rows(i, 1)});
      }
      if (coordinate == Coordinate::kLogit) return;
      convert_coordinates<Coordinate::kNormalScore>(eta.rows, K, out);
    } else if constexpr (!Kernel::kLocates) {
      write_coordinates(prepared, eta, coordinate, out);
    } else if (coordinate != Kernel::kCoordinate) {
      constexpr bool kFromLogit = Kernel::kCoordinate == Coordinate::kLogit;
      convert_coordinates<kFromLogit ? Coordinate::kNormalScore : Coordinate::kLogit>(eta.rows, K,
                                                                                      out);
    }
  }

 private:
  // `out` comes by value, so that the stores cannot be thought to change it.
  template <bool kScores>
  [[gnu::flatten]] void run(ConstView prepared, ConstView eta, MarginRows out) const {
    double lower[K], upper[K];
    for (int k = 0; k < K; ++k) lower[k] = bounds(k).lower, upper[k] = bounds(k).upper;
    constexpr int kColumns = Kernel::kPrepared + kStages<Kernel>;
    alignas(32) double staged[kStages<Kernel> + 1][kBlockRows];
    const auto load = [&](auto at, int stages, Pack* columns, Pack* raw, Pack* p) {
      for (int j = 0; j < Kernel::kPrepared; ++j) columns[j] = at.load(prepared.col(j));
      for (int s = 0; s < stages; ++s) columns[Kernel::kPrepared + s] = at.load(staged[s]);
      for (int k = 0; k < K; ++k) {
        raw[k] = at.load(eta.col(k));
        p[k] = simd::clamp(raw[k], lower[k], upper[k]);
      }
    };
    if constexpr (kStages<Kernel> > 0) {
#pragma GCC unroll 4
      for (int s = 0; s < kStages<Kernel>; ++s) {
        simd::for_each_pack(eta.rows, [&](auto at) {
          Pack columns[kColumns], raw[K], p[K];
          load(at, s, columns, raw, p);
          at.store(staged[s], Kernel::stage(s, columns, p));
        });
      }
    }
    simd::for_each_pack(eta.rows, [&](auto at) {
      Pack columns[kColumns], raw[K], p[K];
      load(at, kStages<Kernel>, columns, raw, p);
      const auto rows = Kernel::evaluate(columns, p);
      at.store(out.density.log_likelihood, rows.log_density);
      if (Kernel::kLocates && out.coordinate) at.store(out.coordinate, rows.coordinate);
      if (Kernel::kLocates && out.odds) {
        for (int j = 0; j < 2; ++j) at.store(out.odds.col(j), rows.odds[j]);
      }
      if constexpr (kScores) {
        for (int k = 0; k < K; ++k) {
          const simd::Mask free = p[k] == raw[k];
          at.store(out.density.score.col(k), select(free, rows.score[k], 0.0));
          if (out.density.curvature) at.store(out.density.curvature.col(k), rows.information[k]);
          if (Kernel::kLocates && out.coordinate_slope) {
            at.store(out.coordinate_slope.col(k), select(free, rows.coordinate_slope[k], 0.0));
          }
        }
      }
    });
    const auto write = [&](auto function, double* values, View slopes) {
      simd::for_each_pack(values ? eta.rows : 0, [&](auto at) {
        Pack columns[kColumns], raw[K], p[K];
        load(at, kStages<Kernel>, columns, raw, p);
        const auto place = function(columns, p);
        at.store(values, place.value);
        for (int k = 0; kScores && slopes && k < K; ++k) {
          at.store(slopes.col(k), select(p[k] == raw[k], place.slope[k], 0.0));
        }
      });
    };
    if constexpr (kPlaces<Kernel>) {
      const auto place = [](Pack* columns, Pack* p) { return Kernel::place(columns, p); };
      write(place, out.coordinate, out.coordinate_slope);
    }
    if constexpr (kSurvives<Kernel>) {
      const auto survival = [](Pack* columns, Pack* p) { return Kernel::survival(columns, p); };
      write(survival, out.survival.data, out.survival.middle_cols(1, out.survival.cols - 1));
    }
  }
};

}  // namespace

std::shared_ptr<Margin> make_vectorised_margin(const std::string& family,
                                               std::vector<PredictorBounds> bounds) {
  const auto make = [&](auto kernel) -> std::shared_ptr<Margin> {
    return std::make_shared<VectorisedMargin<decltype(kernel)>>(families::find_distribution(family),
                                                                std::move(bounds));
  };
  if (family == "NO") return make(simd::NormalKernel<false>{});
  if (family == "LOGNO") return make(simd::NormalKernel<true>{});
  if (family == "LOGLOG") return make(simd::LogLogisticKernel{});
  if (family == "WEI") return make(simd::WeibullKernel<2>{});
  if (family == "EXP") return make(simd::WeibullKernel<1>{});
  if (family == "BI") return make(simd::BernoulliKernel{});
  if (family == "PO") return make(simd::PoissonKernel{});
  if (family == "GA") return make(simd::GammaKernel{});
  if (family == "TF") return make(simd::LocationScaleKernel<simd::TShape>{});
  if (family == "PE") return make(simd::LocationScaleKernel<simd::UnitPowerShape>{});
  if (family == "BCCG") return make(simd::BoxCoxKernel<simd::NormalShape>{});
  if (family == "BCT") return make(simd::BoxCoxKernel<simd::TShape>{});
  if (family == "BCPE") return make(simd::BoxCoxKernel<simd::UnitPowerShape>{});
  if (family == "NBI") return make(simd::NegativeBinomialKernel{});
  if (family == "SEP3") return make(simd::SkewPowerKernel{});
  return nullptr;
}

}  // namespace distboost
