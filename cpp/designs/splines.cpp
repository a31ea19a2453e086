#include "designs/splines.hpp"

#include "designs/design.hpp"

namespace distboost {
namespace {

// `kDegree` is the degree if known at compile time, or else zero.
template <int kDegree>
void evaluate(const double* knots, Index count, int given, const double* x, Index rows,
              std::int32_t* starts, double* values) {
  const int degree = kDegree ? kDegree : given;
  for (Index i = 0; i < rows; ++i) {
    // A bisection without branches, as the rows come in no order.
    const double* span = knots + degree;
    for (Index left = count - 2 * degree - 1; left > 1; left -= left / 2) {
      span += (span[left / 2] <= x[i]) * (left / 2);
    }
    starts[i] = static_cast<std::int32_t>(span - knots - degree);
    if (!values) continue;
    double own[kMostDegree + 1];
    own[0] = 1;
    for (int order = 1; order <= degree; ++order) {
      double carried = 0;
      for (int j = 0; j < order; ++j) {
        const double low = span[j + 1 - order], high = span[j + 1], share = own[j] / (high - low);
        own[j] = carried + share * (high - x[i]);
        carried = share * (x[i] - low);
      }
      own[order] = carried;
    }
    std::copy_n(own, degree + 1, values + i * (degree + 1));
  }
}

}  // namespace

void evaluate_splines(const double* knots, Index count, int degree, const double* x, Index rows,
                      std::int32_t* starts, double* values) {
  constexpr int kCubic = kCubicWidth - 1;
  (degree == kCubic ? evaluate<kCubic> : evaluate<0>)(knots, count, degree, x, rows, starts,
                                                      values);
}

}  // namespace distboost
