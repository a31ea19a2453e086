#include "copulas/ends.hpp"

namespace distboost::copulas {

void ArrayRows::load(const double* column, PackArray& x) const {
  double* lanes = reinterpret_cast<double*>(&x);
  if (count < kArrayRows) {
    for (Index i = 0; i < kArrayRows; ++i) lanes[i] = column[(*this)[std::min(i, count - 1)]];
  } else if (listed) {
    for (Index i = 0; i < kArrayRows; ++i) lanes[i] = column[listed[i]];
  } else {
    x = simd::load_array(column + first);
  }
}

void ArrayRows::store(double* column, const PackArray& x) const {
  const double* lanes = reinterpret_cast<const double*>(&x);
  if (listed) {
    for (Index i = 0; i < count; ++i) column[listed[i]] = lanes[i];
  } else if (count < kArrayRows) {
    std::copy_n(lanes, count, column + first);
  } else {
    simd::store(column + first, x);
  }
}

}  // namespace distboost::copulas
