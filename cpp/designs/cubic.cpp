#include "designs/cubic.hpp"

#include <array>

#include "simd/pack.hpp"

namespace distboost {
namespace {

using simd::Pack;

constexpr Index kWidth = kCubicWidth, kSpanSize = kWidth * kWidth;
static_assert(kWidth % simd::kLanes == 0, "CMakeLists.txt keeps the designs from wider packs");
// Sums by span are kept so many times over, or each row would wait for the last one's store.
constexpr Index kCopies = 4;

// Splines c and on of one span, at the distance t from its left knot.
Pack values_at(const double* span, Index c, double t) {
  Pack value = simd::load(span + 3 * kWidth + c);
  for (Index power = 3; power-- > 0;) value = fma(value, t, simd::load(span + power * kWidth + c));
  return value;
}

}  // namespace

// De Boor's recurrence, on polynomials.
CubicDesign::CubicDesign(const double* x, const std::int32_t* starts, const double* knots,
                         Index count)
    : Design(count - kWidth),
      x_(x),
      starts_(starts),
      origins_(knots + kWidth - 1, knots + count - kWidth),
      polynomials_(spans() * kSpanSize) {
  using Polynomial = std::array<double, kWidth>;
  for (Index s = 0; s < spans(); ++s) {
    const double* span = knots + s + kWidth - 1;
    std::array<Polynomial, kWidth> own{Polynomial{1}};
    for (Index order = 1; order < kWidth; ++order) {
      Polynomial carried{};
      for (Index j = 0; j < order; ++j) {
        const double low = span[j + 1 - order] - *span, high = span[j + 1] - *span;
        const Polynomial last = own[j];
        for (Index power = 0; power < kWidth; ++power) {
          const double raised = power > 0 ? last[power - 1] : 0;
          own[j][power] = carried[power] + (high * last[power] - raised) / (high - low);
          carried[power] = (raised - low * last[power]) / (high - low);
        }
      }
      own[order] = carried;
    }
    for (Index e = 0; e < kSpanSize; ++e) {
      polynomials_[s * kSpanSize + e] = own[e % kWidth][e / kWidth];
    }
  }
}

SparseRows CubicDesign::evaluate(Index first, Index rows, double* values) const {
  const double *x = x_ + first, *origins = origins_.data(), *polynomials = polynomials_.data();
  const std::int32_t* starts = starts_ + first;
  for (Index i = 0; i < rows; ++i) {
    const Index s = starts[i];
    for (Index c = 0; c < kWidth; c += simd::kLanes) {
      store(values + i * kWidth + c, values_at(polynomials + s * kSpanSize, c, x[i] - origins[s]));
    }
  }
  return {starts, values, 1, kWidth};
}

void CubicDesign::apply(const double* coefficients, Index first, Index rows,
                        double* __restrict out) const {
  std::vector<double> curve(spans() * kWidth);
  for (Index s = 0; s < spans(); ++s) {
    for (Index e = 0; e < kSpanSize; ++e) {
      curve[s * kWidth + e / kWidth] +=
          polynomials_[s * kSpanSize + e] * coefficients[s + e % kWidth];
    }
  }
  for (Index i = 0; i < rows; ++i) {
    const Index s = starts_[first + i];
    const double t = x_[first + i] - origins_[s], *own = &curve[s * kWidth];
    out[i] += own[0] + t * (own[1] + t * (own[2] + t * own[3]));
  }
}

void CubicDesign::cross(const double* u, Index first, Index rows, double* sums) const {
  Aligned<double> room(spans() * kCopies * kWidth);
  double* const buckets = room.data();
  const double *x = x_ + first, *origins = origins_.data(), *polynomials = polynomials_.data();
  const std::int32_t* starts = starts_ + first;
  for (Index i = 0; i < rows; ++i) {
    const Index s = starts[i];
    double* bucket = buckets + (s * kCopies + (i & (kCopies - 1))) * kWidth;
    for (Index c = 0; c < kWidth; c += simd::kLanes) {
      const Pack values = values_at(polynomials + s * kSpanSize, c, x[i] - origins[s]);
      store(bucket + c, fma(values, u[i], simd::load(bucket + c)));
    }
  }
  for (Index e = 0; e < spans() * kCopies * kWidth; ++e) {
    sums[e / (kCopies * kWidth) + e % kWidth] += buckets[e];
  }
}

const Design* DesignChunks::add(const Design* design) {
  const auto* cubic = dynamic_cast<const CubicDesign*>(design);
  return cubic ? &chunks_.try_emplace(cubic, cubic->columns()).first->second : design;
}

void DesignChunks::read(Index first, Index rows) {
  for (auto& [design, chunk] : chunks_) {
    chunk.values.resize(rows * kWidth);
    chunk.all = design->evaluate(first, rows, chunk.values.data());
    chunk.first = first;
  }
}

}  // namespace distboost
