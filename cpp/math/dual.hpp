// Forward-mode derivatives of a Pack, so that a formula is written once for values and slopes.
// Code that is generic in its number type T takes a Pack or a Dual, and branches with `select`.
#pragma once

#include <cmath>
#include <type_traits>
#include <utility>

#include "simd/pack.hpp"

namespace distboost {

using simd::Mask, simd::Pack;
using std::abs, std::exp, std::expm1, std::log, std::log1p, std::sqrt;

// `I` counts the slopes from zero. Expanding it keeps them in registers, with no loop to unroll.
template <int... I>
struct Dual {
  Pack value;
  Pack slope[sizeof...(I)];

  Dual() = default;
  Dual(double constant) : Dual(Pack(constant)) {}
  Dual(Pack constant) : value(constant), slope{(void(I), Pack(0.0))...} {}
  Dual(Pack value, decltype(void(I), Pack())... slopes) : value(value), slope{slopes...} {}

  static Dual variable(Pack value, int index, Pack slope = 1.0) {
    return {value, (I == index ? slope : Pack(0.0))...};
  }
};

template <int... I>
Dual<I...> dual_of(std::integer_sequence<int, I...>);
template <int kSlopes>
using DualOf = decltype(dual_of(std::make_integer_sequence<int, kSlopes>{}));

// A function of one argument, with its derivative.
struct Sloped {
  Pack value;
  Pack slope;
};

inline Pack value(Pack x) { return x; }
template <int... I>
Pack value(const Dual<I...>& x) {
  return x.value;
}

// f(x), given the value and the derivative of f there.
inline Pack chain(Pack f, Pack, Pack) { return f; }
template <int... I>
Dual<I...> chain(Pack f, Pack by_x, const Dual<I...>& x) {
  return {f, by_x * x.slope[I]...};
}
template <class T>
T chain(const Sloped& f, const T& x) {
  return chain(f.value, f.slope, x);
}

// f(x, y), given the value and the partial derivatives of f there.
inline Pack chain(Pack f, Pack, Pack, Pack, Pack) { return f; }
template <int... I>
Dual<I...> chain(Pack f, Pack by_x, const Dual<I...>& x, Pack by_y, const Dual<I...>& y) {
  return {f, fma(by_x, x.slope[I], by_y * y.slope[I])...};
}

template <int... I>
Dual<I...> operator-(const Dual<I...>& x) {
  return {-x.value, -x.slope[I]...};
}
template <int... I>
Dual<I...> operator+(const Dual<I...>& x, const Dual<I...>& y) {
  return {x.value + y.value, x.slope[I] + y.slope[I]...};
}
template <int... I>
Dual<I...> operator+(const Dual<I...>& x, Pack y) {
  return {x.value + y, x.slope[I]...};
}
template <int... I>
Dual<I...> operator+(Pack x, const Dual<I...>& y) {
  return y + x;
}
template <int... I>
Dual<I...> operator-(const Dual<I...>& x, const Dual<I...>& y) {
  return {x.value - y.value, x.slope[I] - y.slope[I]...};
}
template <int... I>
Dual<I...> operator-(const Dual<I...>& x, Pack y) {
  return {x.value - y, x.slope[I]...};
}
template <int... I>
Dual<I...> operator-(Pack x, const Dual<I...>& y) {
  return {x - y.value, -y.slope[I]...};
}
template <int... I>
Dual<I...> operator*(const Dual<I...>& x, const Dual<I...>& y) {
  return chain(x.value * y.value, y.value, x, x.value, y);
}
template <int... I>
Dual<I...> operator*(const Dual<I...>& x, Pack y) {
  return chain(x.value * y, y, x);
}
template <int... I>
Dual<I...> operator*(Pack x, const Dual<I...>& y) {
  return y * x;
}
template <int... I>
Dual<I...> operator/(const Dual<I...>& x, const Dual<I...>& y) {
  const Pack ratio = x.value / y.value, inverse = 1.0 / y.value;
  return chain(ratio, inverse, x, -ratio * inverse, y);
}
template <int... I>
Dual<I...> operator/(const Dual<I...>& x, Pack y) {
  return chain(x.value / y, 1.0 / y, x);
}
template <int... I>
Dual<I...> operator/(Pack x, const Dual<I...>& y) {
  const Pack inverse = 1.0 / y.value, ratio = x * inverse;
  return chain(ratio, -ratio * inverse, y);
}

template <int... I>
Dual<I...> select(Mask mask, const Dual<I...>& yes, const Dual<I...>& no) {
  return {select(mask, yes.value, no.value), select(mask, yes.slope[I], no.slope[I])...};
}
template <int... I>
Dual<I...> select(Mask mask, const Dual<I...>& yes, Pack no) {
  return select(mask, yes, Dual<I...>(no));
}
template <int... I>
Dual<I...> select(Mask mask, Pack yes, const Dual<I...>& no) {
  return select(mask, Dual<I...>(yes), no);
}

template <int... I>
Dual<I...> abs(const Dual<I...>& x) {
  return chain(abs(x.value), select(x.value < 0.0, -1.0, 1.0), x);
}
template <int... I>
Dual<I...> sqrt(const Dual<I...>& x) {
  const Pack root = sqrt(x.value);
  return chain(root, 0.5 / root, x);
}
template <int... I>
Dual<I...> log(const Dual<I...>& x) {
  return chain(log(x.value), 1.0 / x.value, x);
}
template <int... I>
Dual<I...> log1p(const Dual<I...>& x) {
  return chain(log1p(x.value), 1.0 / (1.0 + x.value), x);
}
template <int... I>
Dual<I...> exp(const Dual<I...>& x) {
  const Pack power = exp(x.value);
  return chain(power, power, x);
}

// A costly function is compiled once, as a Local of its own arguments. `compose` then applies the
// chain rule, to arguments that may be constant Packs.
template <class T, int kArguments>
using Local = std::conditional_t<std::is_same_v<T, Pack>, Pack, DualOf<kArguments>>;

template <class T>
T variable(Pack value, [[maybe_unused]] int index, [[maybe_unused]] Pack slope = 1.0) {
  if constexpr (std::is_same_v<T, Pack>)
    return value;
  else
    return T::variable(value, index, slope);
}

template <class... Arguments>
Pack compose(Pack f, const Arguments&...) {
  return f;
}
template <int... I, class... Arguments>
auto compose(const Dual<I...>& f, const Arguments&... x) {
  auto result = (chain(0.0, f.slope[I], x) + ...);
  result.value = f.value;
  return result;
}

}  // namespace distboost
