// Stand-ins for the parts of the C++ library that imported code may use, since NVRTC has none of
// it. That code is nested in `heddle_import`, so it finds this `std` before the real one. The
// importer reads this file to learn what there is.
#pragma once

#include "heddle/device/types.cuh"

#define HEDDLE_BOTH __host__ __device__ __forceinline__
// The importer turns `assert` into this. A failure would end the host program's use of CUDA too.
#define HEDDLE_SKIP_ASSERT(...) ((void)0)
#ifdef HEDDLE_SIMULATOR
#define HEDDLE_LIBM(name) __builtin_##name
#else
#define HEDDLE_LIBM(name) ::name
#endif

namespace heddle_import {

/// Lets a structure be filled field by field, whatever its constructors are.
template <class T>
HEDDLE_BOTH T blank() {
  struct Bytes {
    char bytes[sizeof(T)];
  };
  return heddle::detail::bit_cast<T>(Bytes{});
}

namespace std {

// <cstdint> and <cstddef>

using int8_t = signed char;
using uint8_t = unsigned char;
using int16_t = short;
using uint16_t = unsigned short;
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long;
using uint64_t = unsigned long;
using intptr_t = long;
using uintptr_t = unsigned long;
using ptrdiff_t = long;
using size_t = unsigned long;

// <type_traits> and <concepts>

template <class T, T Value>
struct integral_constant {
  using type = integral_constant;
  static constexpr T value = Value;
};
template <bool Value>
using bool_constant = integral_constant<bool, Value>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <bool Condition, class T = void>
struct enable_if {};
template <class T>
struct enable_if<true, T> {
  using type = T;
};
template <bool Condition, class T = void>
using enable_if_t = typename enable_if<Condition, T>::type;

template <bool Condition, class Then, class Else>
using conditional_t = typename heddle::detail::Choose<Condition, Then, Else>::Type;
template <bool Condition, class Then, class Else>
struct conditional {
  using type = conditional_t<Condition, Then, Else>;
};

template <class T>
__host__ __device__ T&& declval();
template <class T>
__host__ __device__ T decayed(T);
template <class T>
using decay_t = decltype(std::decayed(declval<T>()));
template <class A, class B>
using common_type_t = decay_t<decltype(true ? declval<A>() : declval<B>())>;

template <class A, class B>
constexpr bool is_same_v = heddle::detail::kSame<A, B>;
template <class A, class B>
struct is_same : bool_constant<is_same_v<A, B>> {};

template <class T, class... Choices>
constexpr bool kIsOneOf = (is_same_v<const volatile T, const volatile Choices> || ...);

// `char8_t` is the type of this literal, except before C++20.
template <class T>
constexpr bool kIsCharacter = kIsOneOf<T, char, wchar_t, decltype(u8' '), char16_t, char32_t>;
template <class T, bool = kIsCharacter<T>>
constexpr bool kIsUnsignedCharacter = false;
template <class T>
constexpr bool kIsUnsignedCharacter<T, true> = !heddle::detail::kIsSigned<T>;

#define HEDDLE_TRAIT(name, ...)          \
  template <class T>                     \
  constexpr bool name##_v = __VA_ARGS__; \
  template <class T>                     \
  struct name : bool_constant<name##_v<T>> {};
HEDDLE_TRAIT(is_floating_point, kIsOneOf<T, float, double, long double>)
HEDDLE_TRAIT(is_unsigned, kIsOneOf<T, bool, uint8_t, uint16_t, uint32_t, uint64_t, heddle::u64> ||
                              kIsUnsignedCharacter<T>)
HEDDLE_TRAIT(is_integral, is_unsigned_v<T> || kIsCharacter<T> ||
                              kIsOneOf<T, int8_t, int16_t, int32_t, int64_t, heddle::i64>)
HEDDLE_TRAIT(is_arithmetic, is_integral_v<T> || is_floating_point_v<T>)
HEDDLE_TRAIT(is_signed, is_arithmetic_v<T> && !is_unsigned_v<T>)
#undef HEDDLE_TRAIT

#if __cplusplus >= 202002L
template <class T>
concept floating_point = is_floating_point_v<T>;
template <class T>
concept integral = is_integral_v<T>;
template <class T>
concept unsigned_integral = is_unsigned_v<T>;
#endif

// <bit>, <limits> and <numbers>

using heddle::detail::bit_cast;

template <class T>
struct numeric_limits {
  static constexpr bool is_integer = true;
  static constexpr bool is_signed = is_signed_v<T>;
  static constexpr bool has_infinity = false;
  static constexpr int digits = 8 * sizeof(T) - is_signed;
  HEDDLE_BOTH static constexpr T min() { return heddle::detail::kLeast<T>; }
  HEDDLE_BOTH static constexpr T lowest() { return heddle::detail::kLeast<T>; }
  HEDDLE_BOTH static constexpr T max() { return heddle::detail::kMost<T>; }
  HEDDLE_BOTH static constexpr T epsilon() { return 0; }
};

template <class T, class Bits, int Digits>
struct FloatLimits {
  static constexpr bool is_integer = false;
  static constexpr bool is_signed = true;
  static constexpr bool has_infinity = true;
  static constexpr int digits = Digits;
  static constexpr Bits kLeastNormal = Bits(1) << (Digits - 1);
  static constexpr Bits kInfinity = (~Bits(0) >> 1) & ~(kLeastNormal - 1);
  HEDDLE_BOTH static constexpr T min() { return bit_cast<T>(kLeastNormal); }
  HEDDLE_BOTH static constexpr T lowest() { return -max(); }
  HEDDLE_BOTH static constexpr T max() { return bit_cast<T>(kInfinity - 1); }
  HEDDLE_BOTH static constexpr T epsilon() { return T(1) / T(kLeastNormal); }
  HEDDLE_BOTH static constexpr T denorm_min() { return bit_cast<T>(Bits(1)); }
  HEDDLE_BOTH static constexpr T infinity() { return bit_cast<T>(kInfinity); }
  HEDDLE_BOTH static constexpr T quiet_NaN() { return bit_cast<T>(kInfinity | kLeastNormal >> 1); }
};
template <>
struct numeric_limits<float> : FloatLimits<float, uint32_t, 24> {};
template <>
struct numeric_limits<double> : FloatLimits<double, uint64_t, 53> {};

namespace numbers {
#define HEDDLE_NUMBER(name, value) \
  template <class T>               \
  constexpr T name##_v = T(value); \
  inline constexpr double name = value;
HEDDLE_NUMBER(e, 2.718281828459045)
HEDDLE_NUMBER(log2e, 1.4426950408889634)
HEDDLE_NUMBER(log10e, 0.4342944819032518)
HEDDLE_NUMBER(pi, 3.141592653589793)
HEDDLE_NUMBER(inv_pi, 0.3183098861837907)
HEDDLE_NUMBER(inv_sqrtpi, 0.5641895835477563)
HEDDLE_NUMBER(ln2, 0.6931471805599453)
HEDDLE_NUMBER(ln10, 2.302585092994046)
HEDDLE_NUMBER(sqrt2, 1.4142135623730951)
HEDDLE_NUMBER(sqrt3, 1.7320508075688772)
HEDDLE_NUMBER(inv_sqrt3, 0.5773502691896257)
HEDDLE_NUMBER(egamma, 0.5772156649015329)
HEDDLE_NUMBER(phi, 1.618033988749895)
#undef HEDDLE_NUMBER
}  // namespace numbers

// <algorithm>, <array> and <utility>

template <class T>
HEDDLE_BOTH constexpr T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
HEDDLE_BOTH constexpr T max(T a, T b) {
  return a < b ? b : a;
}
template <class T>
HEDDLE_BOTH constexpr T clamp(T x, T low, T high) {
  return x < low ? low : high < x ? high : x;
}
template <class T>
HEDDLE_BOTH constexpr void swap(T& a, T& b) {
  const T old = a;
  a = b;
  b = old;
}

template <class A, class B>
struct pair {
  A first;
  B second;

  HEDDLE_BOTH constexpr pair() : first(), second() {}
  HEDDLE_BOTH constexpr pair(A a, B b) : first(a), second(b) {}
};
template <class A, class B>
HEDDLE_BOTH constexpr pair<A, B> make_pair(A a, B b) {
  return {a, b};
}

template <class T, size_t Count>
struct array {
  T elements[Count];

  HEDDLE_BOTH constexpr size_t size() const { return Count; }
  HEDDLE_BOTH constexpr T& operator[](size_t at) { return elements[at]; }
  HEDDLE_BOTH constexpr const T& operator[](size_t at) const { return elements[at]; }
  HEDDLE_BOTH constexpr const T* begin() const { return elements; }
  HEDDLE_BOTH constexpr const T* end() const { return elements + Count; }
  HEDDLE_BOTH constexpr T* begin() { return elements; }
  HEDDLE_BOTH constexpr T* end() { return elements + Count; }
};

// <cmath>. Integers, and a mix of types, are computed as doubles.

template <class... T>
using IfNumbers = enable_if_t<(is_arithmetic_v<T> && ...)>;

#define HEDDLE_UNARY(name)                                              \
  HEDDLE_BOTH auto name##f(float x) { return HEDDLE_LIBM(name##f)(x); } \
  HEDDLE_BOTH auto name(float x) { return HEDDLE_LIBM(name##f)(x); }    \
  template <class T, class = IfNumbers<T>>                              \
  HEDDLE_BOTH auto name(T x) {                                          \
    return HEDDLE_LIBM(name)(double(x));                                \
  }
#define HEDDLE_BINARY(name)                                                          \
  HEDDLE_BOTH float name##f(float x, float y) { return HEDDLE_LIBM(name##f)(x, y); } \
  HEDDLE_BOTH float name(float x, float y) { return HEDDLE_LIBM(name##f)(x, y); }    \
  template <class A, class B, class = IfNumbers<A, B>>                               \
  HEDDLE_BOTH double name(A x, B y) {                                                \
    return HEDDLE_LIBM(name)(double(x), double(y));                                  \
  }
#define HEDDLE_WITH_EXPONENT(name, Exponent)                                            \
  HEDDLE_BOTH float name##f(float x, Exponent e) { return HEDDLE_LIBM(name##f)(x, e); } \
  HEDDLE_BOTH float name(float x, Exponent e) { return HEDDLE_LIBM(name##f)(x, e); }    \
  HEDDLE_BOTH double name(double x, Exponent e) { return HEDDLE_LIBM(name)(x, e); }
// clang-format off
HEDDLE_UNARY(fabs) HEDDLE_UNARY(floor) HEDDLE_UNARY(ceil) HEDDLE_UNARY(trunc) HEDDLE_UNARY(round)
HEDDLE_UNARY(rint) HEDDLE_UNARY(nearbyint) HEDDLE_UNARY(lround) HEDDLE_UNARY(llround)
HEDDLE_UNARY(lrint) HEDDLE_UNARY(llrint) HEDDLE_UNARY(sqrt) HEDDLE_UNARY(cbrt) HEDDLE_UNARY(exp)
HEDDLE_UNARY(exp2) HEDDLE_UNARY(expm1) HEDDLE_UNARY(log) HEDDLE_UNARY(log2) HEDDLE_UNARY(log10)
HEDDLE_UNARY(log1p) HEDDLE_UNARY(logb) HEDDLE_UNARY(ilogb) HEDDLE_UNARY(sin) HEDDLE_UNARY(cos)
HEDDLE_UNARY(tan) HEDDLE_UNARY(asin) HEDDLE_UNARY(acos) HEDDLE_UNARY(atan) HEDDLE_UNARY(sinh)
HEDDLE_UNARY(cosh) HEDDLE_UNARY(tanh) HEDDLE_UNARY(asinh) HEDDLE_UNARY(acosh) HEDDLE_UNARY(atanh)
HEDDLE_UNARY(erf) HEDDLE_UNARY(erfc) HEDDLE_UNARY(lgamma) HEDDLE_UNARY(tgamma)
HEDDLE_BINARY(pow) HEDDLE_BINARY(atan2) HEDDLE_BINARY(hypot) HEDDLE_BINARY(fmod)
HEDDLE_BINARY(remainder) HEDDLE_BINARY(fmin) HEDDLE_BINARY(fmax) HEDDLE_BINARY(fdim)
HEDDLE_BINARY(copysign) HEDDLE_BINARY(nextafter)
HEDDLE_WITH_EXPONENT(ldexp, int) HEDDLE_WITH_EXPONENT(scalbn, int) HEDDLE_WITH_EXPONENT(frexp, int*)
#undef HEDDLE_UNARY
#undef HEDDLE_BINARY
#undef HEDDLE_WITH_EXPONENT

/// A device keeps this one in single precision.
HEDDLE_BOTH float pow(float x, int y) { return powf(x, float(y)); }
// clang-format on

HEDDLE_BOTH float modff(float x, float* whole) { return HEDDLE_LIBM(modff)(x, whole); }
HEDDLE_BOTH float modf(float x, float* whole) { return modff(x, whole); }
HEDDLE_BOTH double modf(double x, double* whole) { return HEDDLE_LIBM(modf)(x, whole); }

HEDDLE_BOTH float fmaf(float a, float b, float c) { return HEDDLE_LIBM(fmaf)(a, b, c); }
HEDDLE_BOTH float fma(float a, float b, float c) { return fmaf(a, b, c); }
template <class A, class B, class C, class = IfNumbers<A, B, C>>
HEDDLE_BOTH double fma(A a, B b, C c) {
  return HEDDLE_LIBM(fma)(double(a), double(b), double(c));
}

HEDDLE_BOTH int abs(int x) { return x < 0 ? -x : x; }
HEDDLE_BOTH long abs(long x) { return x < 0 ? -x : x; }
HEDDLE_BOTH long long abs(long long x) { return x < 0 ? -x : x; }
HEDDLE_BOTH float abs(float x) { return fabs(x); }
HEDDLE_BOTH double abs(double x) { return fabs(x); }
HEDDLE_BOTH long labs(long x) { return abs(x); }
HEDDLE_BOTH long long llabs(long long x) { return abs(x); }

#define HEDDLE_TEST(name, condition)       \
  template <class T, class = IfNumbers<T>> \
  HEDDLE_BOTH bool name(T x) {             \
    return condition;                      \
  }
HEDDLE_TEST(isnan, x != x)
HEDDLE_TEST(isinf, fabs(x) > numeric_limits<decltype(fabs(x))>::max())
HEDDLE_TEST(isfinite, fabs(x) <= numeric_limits<decltype(fabs(x))>::max())
HEDDLE_TEST(signbit, copysign(T(1), x) < 0)
#undef HEDDLE_TEST

}  // namespace std

// C and CUDA declare most of these names outside `std` too.
using namespace std;

namespace cuda {
namespace std = heddle_import::std;
}

#ifndef HEDDLE_SIMULATOR
// Imported code often adds overloads of these.
using ::make_double2, ::make_double3;
using ::make_float2, ::make_float3, ::make_float4;
using ::make_int2, ::make_int3, ::make_int4;
using ::make_uchar2, ::make_uchar3, ::make_uchar4;
using ::make_uint2, ::make_uint3, ::make_uint4;
using ::max;
using ::min;
#endif

}  // namespace heddle_import

#ifdef HEDDLE_SIMULATOR
// The brackets keep it out of a standalone file.
#include <heddle/sim/imported.hpp>
#endif
#undef HEDDLE_LIBM
