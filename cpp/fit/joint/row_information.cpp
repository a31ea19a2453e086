#include "fit/joint/row_information.hpp"

namespace distboost::joint {

using simd::Pack;

RowInformation::RowInformation(const Likelihood& likelihood, Index rows)
    : form_(likelihood.factored_information()),
      parameters_(likelihood.parameters()),
      table_(rows, form_ ? (1 + form_->factors()) * parameters_ : packed_size(parameters_)) {}

const double* RowInformation::entry(int k, int l, Index first, Index count, double* room) const {
  if (!form_) return table_.col(packed(k, l)) + first;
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
    for (Index i = 0; i < steps.rows; ++i) out[i] += times * entries[first + i] * a[i] * b[i];
  };
  std::fill_n(out, steps.rows, 0.0);
  for (int k = 0; k < parameters_; ++k) {
    add(table_.col(form_ ? k : packed(k, k)), 1, k, k);
    for (int l = 0; l < k && !form_; ++l) add(table_.col(packed(k, l)), 2, k, l);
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

void RowInformation::weigh(Index first, Index count, const double* weights) {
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
  for (int l = 0; l < parameters_; ++l) table_.col(packed(k, l))[row] = 0;
}

}  // namespace distboost::joint
