#include "fit/adaptive/inputs.hpp"

#include <cmath>

namespace distboost::adaptive {
namespace {

void add_tiles(const Columns& a, const Columns& b, bool is_upper, Index rows, double* out) {
  const int left = static_cast<int>(a.size());
  in_groups<3>(static_cast<int>(b.size()), [&](int j, auto width) {
    in_groups<4>(is_upper ? std::min(left, (j + width + 3) / 4 * 4) : left,
                 [&](int i, auto height) {
                   simd::add_product_tile<decltype(height)::value, decltype(width)::value>(
                       &a[i], &b[j], rows, out + i + Index{j} * left, left);
                 });
  });
}

}  // namespace

Inputs::Inputs(MatrixView<const float> values, const std::vector<Index>& order)
    : rows_(order.size()) {
  for (Index j = 0; j < values.cols; ++j) {
    Column& own = columns_.emplace_back(zero_column(rows_));
    double total = 0, squares = 0;
    for (Index i = 0; i < rows_; ++i) {
      const double value = own[i] = values(order[i], j);
      total += value, squares += value * value;
    }
    means_.push_back(total / rows_);
    spreads_.push_back(std::sqrt(std::max(squares / rows_ - means_[j] * means_[j], 0.0)));
  }
}

void add_products(const Columns& a, const Columns& b, Index rows, double* out) {
  add_tiles(a, b, false, rows, out);
}

void add_squares(const Columns& a, Index rows, double* out) { add_tiles(a, a, true, rows, out); }

}  // namespace distboost::adaptive
