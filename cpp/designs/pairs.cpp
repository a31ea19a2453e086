// Products of two designs.
#include <cstdint>
#include <type_traits>
#include <vector>

#include "designs/design.hpp"
#include "simd/pack.hpp"

namespace distboost {
namespace {

using simd::Pack;

// Beyond this many, clearing and emptying the buckets would cost more than they save.
constexpr Index kMostBuckets = 4096;

// Calls `visit(done, count, rows of a, rows of b)` on one block of rows after another.
template <class Visit>
void for_each_block(const Design& a, const Design& b, Index first, Index rows, Visit visit) {
  RowBuffer buffers[2];
  for_each_range(rows, kBlockRows, [&](Index done, Index count) {
    visit(done, count, a.sparse_rows(first + done, count, buffers[0]),
          b.sparse_rows(first + done, count, buffers[1]));
  });
}

// Calls `visit(i, a's start, a's values, b's start, b's values)` for each pair of runs in a row.
template <class Visit>
void for_each_pair(SparseRows a, SparseRows b, Index rows, Visit visit) {
  if (a.runs == 1 && b.runs == 1) {
    for (Index i = 0; i < rows; ++i) {
      visit(i, a.starts[i], a.values + i * a.width, b.starts[i], b.values + i * b.width);
    }
    return;
  }
  b.for_each_run(rows, [=](Index i, Index b_start, const double* b_run) {
    a.from_row(i).for_each_run(1, [=](Index, Index a_start, const double* a_run) {
      visit(i, a_start, a_run, b_start, b_run);
    });
  });
}

Index width_of(const Design& design) {
  RowBuffer buffer;
  return design.sparse_rows(0, 0, buffer).width;
}

bool is_one_column(const Design& design) {
  RowBuffer buffer;
  return design.columns() == 1 && design.sparse_rows(0, 0, buffer).runs == 1;
}

// Calls `kernel(width)` with the width as a constant if it is a common one, or else with zero.
template <class Kernel>
void with_width(Index width, const Kernel& kernel) {
  if (width == kCubicWidth) return kernel(std::integral_constant<Index, kCubicWidth>{});
  if (width == 1) return kernel(std::integral_constant<Index, 1>{});
  kernel(std::integral_constant<Index, 0>{});
}

// The case of two cubic splines. Loads are the limit, so z's values are spread from a register.
void add_cubic_products(SparseRows x, SparseRows z, const double* weights, Index rows, Index stride,
                        double* __restrict buckets) {
  for (Index i = 0; i < rows; ++i) {
    double* const sums = buckets + z.starts[i] * stride + x.starts[i] * kCubicWidth;
    for (Index c = 0; c < kCubicWidth; c += simd::kLanes) {
      const Pack weighted = simd::load(x.values + i * kCubicWidth + c) * weights[i];
      for (Index d = 0; d < kCubicWidth; d += simd::kLanes) {
        const Pack right = simd::load(z.values + i * kCubicWidth + d);
#pragma GCC unroll 4
        for (Index j = 0; j < simd::kLanes; ++j) {
          double* const sum = sums + (d + j) * stride + c;
          store(sum, fma(weighted, right[j], simd::load(sum)));
        }
      }
    }
  }
}

// A's cubic runs are summed apart by their first column, as overlapping vector stores would stall.
// `add(row, column, sum)` gets the entries of A'WB in pieces.
template <class Add>
void sum_in_buckets(const Design& a, const Design& b, const double* w, Index first, Index rows,
                    const Add& add) {
  thread_local std::vector<double> storage;
  const Index stride = a.columns() * kCubicWidth;
  storage.assign(stride * b.columns() + kCubicWidth, 0.0);
  double* const buckets =
      storage.data() + -reinterpret_cast<std::uintptr_t>(storage.data()) / 8 % 4;
  with_width(width_of(b), [&](auto width) {
    for_each_block(a, b, first, rows, [&](Index done, Index count, SparseRows x, SparseRows z) {
      const Index length = width ? width : z.width;
      const double* weights = w + done;
      if (width == kCubicWidth && x.runs == 1 && z.runs == 1) {
        return add_cubic_products(x, z, weights, count, stride, buckets);
      }
      for_each_pair(x, z, count, [=](Index i, Index row, auto left, Index column, auto right) {
        for (Index c = 0; c < kCubicWidth; c += simd::kLanes) {
          const Pack weighted = simd::load(left + c) * weights[i];
          double* sum = buckets + column * stride + row * kCubicWidth + c;
          for (Index j = 0; j < (width ? width : length); ++j, sum += stride) {
            store(sum, fma(weighted, right[j], simd::load(sum)));
          }
        }
      });
    });
  });
  for (Index j = 0; j < b.columns(); ++j) {
    for (Index c = 0; c < kCubicWidth; ++c) {
      for (Index start = 0; start + kCubicWidth <= a.columns(); ++start) {
        add(start + c, j, buckets[j * stride + start * kCubicWidth + c]);
      }
    }
  }
}

// The case of two cubic splines, whose loops the compiler then unrolls.
void add_cubic_forms(SparseRows x, SparseRows z, ConstView v, double times, Index rows,
                     double* __restrict out) {
  for (Index i = 0; i < rows; ++i) {
    const double *block = &v(x.starts[i], z.starts[i]), *right = z.values + i * kCubicWidth;
    Pack total = 0.0;
    for (Index c = 0; c < kCubicWidth; c += simd::kLanes) {
      Pack part = simd::load(block + c) * right[0];
      for (Index j = 1; j < kCubicWidth; ++j) {
        part = fma(simd::load(block + c + j * v.stride), right[j], part);
      }
      part = part * simd::load(x.values + i * kCubicWidth + c);
      total = c == 0 ? part : total + part;
    }
    out[i] += times * sum(total);
  }
}

}  // namespace

void gram(const Design& a, const Design& b, const double* w, Index first, Index rows, View out) {
  if (is_one_column(a) && is_one_column(b)) {
    return for_each_block(
        a, b, first, rows, [&](Index done, Index count, SparseRows x, SparseRows z) {
          Pack total = 0.0;
          simd::for_each_pack(count, [&](auto at) {
            total = fma(at.valid(at.load(w + done)) * at.load(x.values), at.load(z.values), total);
          });
          out(0, 0) += sum(total);
        });
  }
  if (a.columns() * b.columns() <= kMostBuckets) {
    if (width_of(a) == kCubicWidth) {
      return sum_in_buckets(a, b, w, first, rows,
                            [=](Index i, Index j, double x) { out(i, j) += x; });
    }
    if (width_of(b) == kCubicWidth) {
      return sum_in_buckets(b, a, w, first, rows,
                            [=](Index j, Index i, double x) { out(i, j) += x; });
    }
  }
  with_width(width_of(a) == width_of(b) ? width_of(a) : 0, [&](auto width) {
    for_each_block(a, b, first, rows, [&](Index done, Index count, SparseRows x, SparseRows z) {
      for_each_pair(x, z, count, [=](Index i, Index row, auto left, Index column, auto right) {
        for (Index j = 0; j < (width ? width : z.width); ++j) {
          const double factor = w[done + i] * right[j];
          double* sums = &out(row, column + j);
          for (Index c = 0; c < (width ? width : x.width); ++c) sums[c] += factor * left[c];
        }
      });
    });
  });
}

void add_row_forms(const Design& a, const Design& b, ConstView v, double times, Index first,
                   Index rows, double* out) {
  const bool is_cubic = width_of(a) == kCubicWidth;
  with_width(width_of(b), [&](auto width) {
    for_each_block(a, b, first, rows, [&](Index done, Index count, SparseRows x, SparseRows z) {
      if (is_cubic && width == kCubicWidth && x.runs == 1 && z.runs == 1) {
        return add_cubic_forms(x, z, v, times, count, out + done);
      }
      const auto add = [=](Index length) {
        for_each_pair(x, z, count, [=](Index i, Index row, auto left, Index column, auto right) {
          double total = 0;
          Index c = 0;
          for (; c + simd::kLanes <= length; c += simd::kLanes) {
            Pack part = 0.0;
            for (Index j = 0; j < (width ? width : z.width); ++j) {
              part = fma(simd::load(&v(row + c, column + j)), right[j], part);
            }
            total += sum(part * simd::load(left + c));
          }
          for (; c < length; ++c) {
            for (Index j = 0; j < (width ? width : z.width); ++j) {
              total += left[c] * v(row + c, column + j) * right[j];
            }
          }
          out[done + i] += times * total;
        });
      };
      is_cubic ? add(kCubicWidth) : x.width == 1 ? add(1) : add(x.width);
    });
  });
}

}  // namespace distboost
