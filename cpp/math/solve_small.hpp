// Systems of a few equations, of doubles or of one in each lane of a Pack.
#pragma once

namespace distboost {

// Solves A x = b in place for a positive definite A, given row by row, by elimination without
// pivots.
template <class T>
void solve_small(T* a, T* b, int size) {
  for (int j = 0; j < size; ++j) {
    for (int i = 0; i < size; ++i) {
      if (i == j) continue;
      const T factor = a[i * size + j] / a[j * size + j];
      for (int k = j; k < size; ++k) a[i * size + k] -= factor * a[j * size + k];
      b[i] -= factor * b[j];
    }
  }
  for (int j = 0; j < size; ++j) b[j] = b[j] / a[j * size + j];
}

}  // namespace distboost
