// Products with a matrix of genotypes, each in one pass over its two-bit codes.
// Neither depends on the number of threads.
#pragma once

#include <vector>

#include "base/thread_pool.hpp"
#include "genotypes/codes.hpp"

namespace distboost::genotypes {

// A row for each variant, and a column for each column of values.
struct VariantSums {
  View counts;     // Of the values times the calls that are present.
  View missing;    // Over the people without a call.
  View twos;       // Over those with two copies; it may have only the first columns.
  double* totals;  // Over everybody.
};

// Column c of `values` is rounded to `digits[c]` bytes of fixed point. All four sums are exact for
// the rounded values, so centring them afterwards loses nothing.
void variant_sums(const Codes& codes, ConstView values, const std::vector<int>& digits,
                  const VariantSums& out, ThreadPool& pool);

// For each person, the sum of (call - mean) * slope over the calls that are present.
void people_sums(const Codes& codes, ConstView slopes, const double* means, View out,
                 ThreadPool& pool);

}  // namespace distboost::genotypes
