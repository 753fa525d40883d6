// The language's scalar operations, where C++ has none, another meaning, or undefined behaviour.
#pragma once

#include "heddle/device/convert.cuh"
#include "heddle/device/types.cuh"

namespace heddle {
namespace detail {

/// The type in which arithmetic on T is always defined.
template <class T>
using Wrapping = typename Choose<kIsFloat<T>, T, Unsigned<T>>::Type;

}  // namespace detail

template <class T>
__host__ __device__ constexpr T infinity() {
  if constexpr (detail::kIsHalf<T>) {
    return {detail::kSame<T, f16> ? 0x7c00 : 0x7f80};
  } else {
    return T(detail::bit_cast<float>(0x7f800000));
  }
}

template <class T>
__host__ __device__ constexpr T quiet_nan() {
  if constexpr (detail::kIsHalf<T>) {
    return {0x7fff};
  } else {
    return T(detail::bit_cast<float>(0x7fc00000));
  }
}

template <class T>
__host__ __device__ __forceinline__ bool is_nan(T x) {
  if constexpr (detail::kIsHalf<T>) {
    return is_nan(convert<float>(x));
  } else {
    return x != x;
  }
}

// Integer arithmetic wraps.

template <class T>
__host__ __device__ constexpr T add(T a, T b) {
  return T(detail::Wrapping<T>(a) + detail::Wrapping<T>(b));
}

template <class T>
__host__ __device__ constexpr T sub(T a, T b) {
  return T(detail::Wrapping<T>(a) - detail::Wrapping<T>(b));
}

template <class T>
__host__ __device__ constexpr T mul(T a, T b) {
  return T(detail::Wrapping<T>(a) * detail::Wrapping<T>(b));
}

template <class T>
__host__ __device__ constexpr T neg(T x) {
  return T(-detail::Wrapping<T>(x));
}

template <class T>
__host__ __device__ __forceinline__ T abs(T x) {
  if constexpr (detail::kSame<T, float>) {
    return fabsf(x);
  } else if constexpr (detail::kSame<T, double>) {
    return fabs(x);
  } else if constexpr (detail::kIsSigned<T>) {
    return x < 0 ? neg(x) : x;
  } else {
    return x;
  }
}

template <class T>
__host__ __device__ __forceinline__ bool is_inf(T x) {
  if constexpr (detail::kIsFloat<T>) {
    return abs(x) == infinity<T>();
  } else {
    return is_inf(convert<float>(x));
  }
}

/// Integer division that rounds down. A zero divisor gives 0.
template <class T>
__host__ __device__ __forceinline__ T div(T a, T b) {
  static_assert(!detail::kIsFloat<T>);
  if (b == 0) return 0;
  if constexpr (detail::kIsSigned<T>) {
    // One unsigned division, since floor(n / d) is ~(~n / d) for a negative n and a positive d.
    using Unsigned = detail::Unsigned<T>;
    const Unsigned numerator = b < 0 ? -Unsigned(a) : Unsigned(a);
    const Unsigned divisor = b < 0 ? -Unsigned(b) : Unsigned(b);
    const Unsigned flip = -Unsigned(b < 0 ? a > 0 : a < 0);
    return T(((numerator ^ flip) / divisor) ^ flip);
  } else {
    return a / b;
  }
}

/// The remainder, with the sign of `b`. A zero divisor gives 0 for integers and NaN for floats.
template <class T>
__host__ __device__ __forceinline__ T mod(T a, T b) {
  if constexpr (detail::kIsFloat<T>) {
    const T rest = detail::kSame<T, float> ? T(fmodf(a, b)) : T(fmod(double(a), double(b)));
    if (rest == 0) return b < 0 ? -T(0) : T(0);
    return (rest < 0) == (b < 0) ? rest : rest + b;
  } else {
    return b == 0 ? 0 : sub(a, mul(div(a, b), b));
  }
}

/// For `a >= 0` and `b > 0`.
template <class T>
__host__ __device__ constexpr T ceil_div(T a, T b) {
  return a / b + (a % b != 0);
}

// A shift takes its count modulo the width.

template <class T, class Count>
__host__ __device__ constexpr T shl(T value, Count count) {
  return T(detail::Unsigned<T>(value) << (u32(count) % u32(8 * sizeof(T))));
}

template <class T, class Count>
__host__ __device__ constexpr T shr(T value, Count count) {
  return T(value >> (u32(count) % u32(8 * sizeof(T))));
}

// `min` and `max` propagate NaN, and order -0 before +0.

template <class T>
__host__ __device__ __forceinline__ T min(T a, T b) {
  if constexpr (detail::kIsFloat<T>) {
    // Where neither is less, joining their bits keeps both a NaN and the sign of -0.
    using Bits = detail::Unsigned<T>;
    const T joined = detail::bit_cast<T>(detail::bit_cast<Bits>(a) | detail::bit_cast<Bits>(b));
    return a < b ? a : b < a ? b : joined;
  } else {
    return b < a ? b : a;
  }
}

template <class T>
__host__ __device__ __forceinline__ T max(T a, T b) {
  if constexpr (detail::kIsFloat<T>) {
    return -min<T>(-a, -b);
  } else {
    return b > a ? b : a;
  }
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
template <>
__host__ __device__ __forceinline__ float min(float a, float b) {
  float least;
  asm("min.NaN.f32 %0, %1, %2;" : "=f"(least) : "f"(a), "f"(b));
  return least;
}

template <>
__host__ __device__ __forceinline__ float max(float a, float b) {
  float most;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(most) : "f"(a), "f"(b));
  return most;
}
#endif

template <class T>
__host__ __device__ __forceinline__ int popcount(T x) {
  static_assert(sizeof(T) >= 4);
#ifdef __CUDA_ARCH__
  return sizeof(T) == 8 ? __popcll(u64(x)) : __popc(u32(x));
#else
  return __builtin_popcountll(detail::Unsigned<T>(x));
#endif
}

/// The number of leading zero bits: the width, for 0.
template <class T>
__host__ __device__ __forceinline__ int clz(T x) {
  static_assert(sizeof(T) >= 4);
#ifdef __CUDA_ARCH__
  return sizeof(T) == 8 ? __clzll(i64(x)) : __clz(i32(x));
#else
  constexpr int kWidth = 8 * sizeof(T);
  return x == 0 ? kWidth : __builtin_clzll(u64(x) << (64 - kWidth));
#endif
}

template <class T>
__host__ __device__ __forceinline__ T rsqrt(T x) {
  static_assert(detail::kIsFloat<T>);
#ifdef __CUDA_ARCH__
  return detail::kSame<T, float> ? T(::rsqrtf(x)) : T(::rsqrt(double(x)));
#else
  return T(1 / sqrt(double(x)));
#endif
}

}  // namespace heddle
