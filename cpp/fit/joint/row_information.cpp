#include "fit/joint/row_information.hpp"

namespace distboost::joint {

using simd::Pack;

// Pooling pays beyond so many predictors without terms, and so many entries in all.
constexpr int kManyConstants = 16;
constexpr Index kManyEntries = 1 << 22;

RowInformation::RowInformation(const FitState& state, ParameterSet with_terms)
    : form_(state.likelihood().factored_information()),
      parameters_(state.parameters()),
      weights_(state.weights()) {
  if (form_) {
    table_ = state.table("information", (1 + form_->factors()) * parameters_);
    return;
  }
  const int entries = packed_size(parameters_);
  has_many_constants_ = parameters_ - static_cast<int>(with_terms.count()) > kManyConstants &&
                        !state.likelihood().is_callback();
  const bool pools = has_many_constants_ && state.all_rows() * entries > kManyEntries;
  int columns = 0;
  for (int k = 0; k < parameters_; ++k) {
    for (int l = 0; l <= k; ++l) {
      places_.push_back(pools && !with_terms[k] && !with_terms[l] ? -1 : columns++);
    }
  }
  totals_.resize(pools ? entries : 0);
  table_ = state.table("information", columns);
}

void RowInformation::keep(Index first, ConstView matrices, double* sums) {
  for (Index j = 0; j < matrices.cols; ++j) {
    if (places_[j] >= 0) {
      std::copy_n(matrices.col(j), matrices.rows, table_.col(places_[j]) + first);
      continue;
    }
    Pack total = 0.0;
    simd::for_each_pack(matrices.rows, [&](auto at) {
      total +=
          at.valid(at.load(weights_.values + first)) * finite_or_zero(at.load(matrices.col(j)));
    });
    sums[j] = sum(total);
  }
}

const double* RowInformation::entry(int k, int l, Index first, Index count, double* room) const {
  if (!form_) {
    if (const int place = places_[packed(k, l)]; place >= 0) return table_.col(place) + first;
    const double mean = totals_[packed(k, l)] / weights_.total;
    for (Index i = 0; i < count; ++i) room[i] = mean * weights_.values[first + i];
    return room;
  }
  const Pack sign = form_->sign();
  for (int r = 0, factors = form_->factors(); r < factors; ++r) {
    const double *a = factor(r, k) + first, *b = factor(r, l) + first;
    const double* start = r > 0 ? room : k == l ? diagonal(k) + first : nullptr;
    simd::for_each_pack(count, [&](auto at) {
      at.store(room, fma(sign * at.load(a), at.load(b), start ? at.load(start) : Pack(0.0)));
    });
  }
  return room;
}

void RowInformation::along(Index first, ConstView steps, double* out) const {
  const auto add = [&](const double* entries, double times, int k, int l) {
    const double *a = steps.col(k), *b = steps.col(l);
    for (Index i = 0; i < steps.rows; ++i) out[i] += times * entries[i] * a[i] * b[i];
  };
  double room[kBlockRows];
  std::fill_n(out, steps.rows, 0.0);
  for (int k = 0; k < parameters_; ++k) {
    if (form_) add(diagonal(k) + first, 1, k, k);
    for (int l = 0; l <= k && !form_; ++l) {
      add(entry(k, l, first, steps.rows, room), l < k ? 2 : 1, k, l);
    }
  }
  for (int r = 0; form_ && r < form_->factors(); ++r) {
    double products[kBlockRows] = {};
    for (int k = 0; k < parameters_; ++k) {
      for (Index i = 0; i < steps.rows; ++i) products[i] += factor(r, k)[first + i] * steps(i, k);
    }
    const double sign = form_->sign();
    for (Index i = 0; i < steps.rows; ++i) out[i] += sign * products[i] * products[i];
  }
}

void RowInformation::weigh(Index first, Index count) {
  const double* weights = weights_.values + first;
  const View own = columns().middle_rows(first, count);
  double roots[kBlockRows];
  for (Index i = 0; form_ && i < count; ++i) roots[i] = std::sqrt(weights[i]);
  for (Index j = 0; j < own.cols; ++j) {
    const double* by = form_ && j >= parameters_ ? roots : weights;
    simd::for_each_pack(count, [&](auto at) {
      at.store(own.col(j), at.load(by) * finite_or_zero(at.load(own.col(j))));
    });
  }
}

void RowInformation::scale(int k, Index row, double by) {
  table_.col(k)[row] *= by * by;
  for (int r = 1; r <= form_->factors(); ++r) table_.col(r * parameters_ + k)[row] *= by;
}

void RowInformation::clear(int k, Index row) {
  if (form_) return scale(k, row, 0);
  for (int l = 0; l < parameters_; ++l) {
    if (const int place = places_[packed(k, l)]; place >= 0) table_.col(place)[row] = 0;
  }
}

}  // namespace distboost::joint
