// A search's state as fields, from which a fit in another process goes on.
#include <stdexcept>

#include "fit/joint/search.hpp"

namespace distboost::joint {
namespace {

template <class... Dense>
void share_dense(Fields& fields, Dense&... matrices) {
  const auto one = [&](auto& matrix) {
    std::vector<double> values(matrix.data(), matrix.data() + matrix.size());
    Index rows = matrix.rows(), cols = matrix.cols();
    fields(rows, cols, values);
    if (rows < 0 || cols < 0 || rows * cols != static_cast<Index>(values.size())) {
      throw std::invalid_argument("a snapshot has a broken matrix");
    }
    matrix.resize(rows, cols);
    std::copy(values.begin(), values.end(), matrix.data());
  };
  (one(matrices), ...);
}

// Returns the flag as it was written.
bool share_flag(Fields& fields, bool flag) { return fields(flag), flag; }

void add_effect(const Effect& effect, Index rows, double* out) {
  dense::Vector columns = dense::Vector::Zero(effect.spec->design->columns());
  double mean = 0;
  for (const Component& own : effect.components) {
    const Index size = own.value.size();
    if (size == 0) continue;
    if (!own.part) {
      columns = own.value;
      continue;
    }
    dense::add_product(own.part->columns.leftCols(size), own.value, columns);
    mean += own.part->means.head(size).dot(own.value);
  }
  effect.spec->design->apply(columns.data(), 0, rows, out);
  Eigen::Map<Eigen::ArrayXd>(out, rows) -= mean;
}

}  // namespace

void LinePrior::share(Fields& fields) {
  fields(weak_gain_, least_chi2_);
  share_dense(fields, variances_, shares_);
}

void Model::share(Fields& fields) {
  fields(shared_variances, left_by_wide, dependants_, selectable_, rejected_, selected_, real_,
         outside_, entries_);
  for (std::optional<LinePrior>& prior : line_priors_) {
    if (share_flag(fields, prior.has_value())) (prior ? *prior : prior.emplace()).share(fields);
  }
  for (Effect& effect : effects_) {
    fields(effect.is_in, effect.is_trial, effect.is_shared, effect.offer, effect.evidence,
           effect.chi2, effect.dispersion, effect.entered, effect.departures, effect.examined);
    for (Component& own : effect.components) {
      fields(own.ridge, own.offered_ridge, own.rank, own.setbacks, own.ties);
      share_dense(fields, own.value);
      if (!share_flag(fields, own.restricted)) continue;
      if (!own.restricted) own.part = own.restricted = &restricted_.emplace_back();
      Part& part = *own.restricted;
      fields(part.penalty);
      share_dense(fields, part.coefficients, part.columns, part.means, part.variances);
    }
  }
}

void SharedRidge::share(Fields& fields) {
  std::vector<Index> places;
  for (const Effect* effect : effects_) places.push_back(effect - model_.effects().data());
  fields(places, ridges_, exact_);
  effects_.clear();
  for (const Index place : places) effects_.push_back(&model_.effects().at(place));
}

void Absorption::share(Fields& fields) {
  fields(dense_edf_, factors_);
  for (Noise& own : noise_) fields(own.share, own.variance);
}

void WideRidges::share(Fields& fields) {
  fields(is_unsettled_);
  absorption_.share(fields);
  for (WideEffect& own : effects_) {
    fields(own.ratio, own.evidence, own.entered, own.departures, own.examined, own.last_change,
           own.damping, own.ridge, own.information, own.absorbed, own.overlap);
    share_dense(fields, own.value, own.variances);
  }
}

void WideRidges::restore(View eta) {
  for (WideEffect& own : effects_) {
    own.fitted.resize(0);
    if (own.value.size() == 0) continue;
    const WideDesign& design = *own.design;
    own.fitted = dense::product(design.basis, own.value.head(design.rank()));
    if (design.rest_columns > 0)
      own.fitted += design.rest_times(own.value.tail(design.rest_columns));
    Eigen::Map<dense::Vector>(eta.col(own.parameter), eta.rows) += own.fitted;
  }
}

void Search::share(Fields& fields) {
  fields(stage_, version_, steps_, shifts_);
  model_.share(fields);
  shared_.share(fields);
  wide_.share(fields);
}

void Search::restore(ConstView began) {
  Table moves(began.rows, began.cols);
  for (const Effect& effect : model_.effects()) {
    if (effect.has_value()) add_effect(effect, began.rows, moves.col(effect.parameter));
  }
  wide_.restore(moves.view());
  for (int k = 0; k < state_.parameters(); ++k) {
    const Predictor& predictor = plan_.predictors[k];
    // The value of a constant includes its start, unless it is drawn to that.
    if (free()[k] && predictor.ridge == 0) {
      Eigen::Map<Eigen::ArrayXd>(moves.col(k), began.rows) -= predictor.start;
    }
    for (const Index row : predictor.separated_rows) moves.col(k)[row] = shifts_[k];
  }
  state_.move(kAllMoved, [&](const RowBlock& block, View eta) {
    for (Index k = 0; k < eta.cols; ++k) {
      for (Index i = 0; i < block.count; ++i) {
        eta(i, k) = began(block.first + i, k) + moves.col(k)[block.first + i];
      }
    }
  });
  rows_.set_free(free());
  has_moved_ = true;
}

}  // namespace distboost::joint
