// Penalised least squares on a basis.
#include "base/reducer.hpp"
#include "fit/learners/smoother.hpp"
#include "fit/scan/rounded_basis.hpp"

namespace distboost {
namespace {

Eigen::MatrixXd own_gram(const Design& design, const Weights& weights) {
  const Index size = design.columns();
  Eigen::MatrixXd sums(size, size);
  Reducer::sum_serially(
      weights.rows, kTileRows, sums.data(), sums.size(), [&](Index first, Index rows) {
        gram(design, design, weights.values + first, first, rows, {sums.data(), size, size, size});
      });
  return sums;
}

// The sums are B'u, then room for its solution.
class Penalised final : public Learner {
 public:
  Penalised(const PenalisedSpec& spec, const Weights& weights)
      : Learner(spec.design,
                {spec.design.columns(), 2 * spec.design.columns(), 0, bool(spec.constraint)}),
        basis_(spec.design),
        smoother_(own_gram(basis_, weights), spec) {
    if (!spec.constraint && RoundedBasis::suits(basis_, weights.rows)) {
      if (const auto root = smoother_.root())
        traits_.scanner = &rounded_.emplace(basis_, weights, *root);
    }
    traits_.cost = basis_.all_rows().runs * (rounded_ ? 0.2 : 0.15 * basis_.all_rows().width);
  }

  void accumulate(const ScoreTile* const* tiles, int count, double* sums) const override {
    for (int k = 0; k < count; ++k) {
      basis_.cross(tiles[k]->values, tiles[k]->first, tiles[k]->rows, sums + k * traits_.sums);
    }
  }

  double fit(double* sums, double* coefficients) const override {
    return smoother_.fit(sums, sums + basis_.columns(), coefficients);
  }

  double scanned_gain(double* sums) const override {
    return rounded_ ? rounded_->gain(sums) : fit(sums, nullptr);
  }

 private:
  const BasisDesign& basis_;
  Smoother smoother_;
  std::optional<RoundedBasis> rounded_;
};

}  // namespace

std::unique_ptr<Learner> make_learner(const PenalisedSpec& spec, const Weights& weights) {
  return std::make_unique<Penalised>(spec, weights);
}

}  // namespace distboost
