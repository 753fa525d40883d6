// The language's casts. The device uses its conversion instructions, and the host the same rules.
#pragma once

#include "heddle/device/opaque.cuh"
#include "heddle/device/types.cuh"

namespace heddle {
namespace detail {

/// Drops the low `count` bits, rounding to nearest even.
__host__ __device__ __forceinline__ u32 round_off(u32 bits, int count) {
  const u32 below_half = (1u << (count - 1)) - 1;
  return (bits + below_half + ((bits >> count) & 1)) >> count;
}

/// Truncates, and sets the last bit if that lost anything. Rounding the result to a narrower type
/// then gives what rounding `x` itself would.
__host__ __device__ __forceinline__ float round_to_odd(double x) {
  const float nearest = float(x);
  if (nearest == x || x != x) return nearest;
  const bool overshot = fabs(double(nearest)) > fabs(x);
  return bit_cast<float>((bit_cast<u32>(nearest) - overshot) | 1);
}

/// Likewise from an integer, of which a double holds all but the last 11 bits.
template <class T>
__host__ __device__ __forceinline__ float round_to_odd(T x) {
  if constexpr (sizeof(T) == 8) {
    constexpr T kLost = 0x7ff;
    if (fabs(double(x)) >= 0x1p53 && (x & kLost) != 0) x = (x & ~kLost) | (kLost + 1);
  }
  return round_to_odd(double(x));
}

__host__ __device__ __forceinline__ float widen(bf16 x) {
  return bit_cast<float>(u32(x.bits) << 16);
}

__host__ __device__ __forceinline__ float widen(f16 x) {
  float wide;
#ifdef __CUDA_ARCH__
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
#else
  const u32 magnitude = x.bits & 0x7fff;
  const u32 rebias = magnitude >= 0x7c00 ? 255 - 31 : 127 - 15;
  const bool subnormal = magnitude < 0x400;
  wide = subnormal ? magnitude * 0x1p-24f : bit_cast<float>((magnitude << 13) + (rebias << 23));
  if (x.bits & 0x8000) wide = -wide;
#endif
  return wide;
}

__host__ __device__ __forceinline__ f16 to_f16(float x) {
  u16 bits;
#ifdef __CUDA_ARCH__
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
#else
  const float magnitude = fabsf(x);
  if (x != x) return {0x7fff};
  if (magnitude >= 65520.0f) {
    bits = 0x7c00;
  } else if (magnitude < 0x1p-14f) {
    bits = u16(rintf(magnitude * 0x1p24f));
  } else {
    bits = u16(round_off(bit_cast<u32>(magnitude) - ((127 - 15) << 23), 13));
  }
  bits |= (bit_cast<u32>(x) >> 16) & 0x8000;
#endif
  return {bits};
}

__host__ __device__ __forceinline__ f16 to_f16(double x) {
#ifdef __CUDA_ARCH__
  u16 bits;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(x));
  return {bits};
#else
  return to_f16(round_to_odd(x));
#endif
}

__host__ __device__ __forceinline__ bf16 to_bf16(float x) {
  u16 bits;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
#else
  bits = u16(x != x ? 0x7fff : round_off(bit_cast<u32>(x), 16));
#endif
  return {bits};
}

/// Hides from the compiler that `x` has 16 bits: see opaque.cuh. Unlike `opaque`, it lets the
/// assembler know, and keeps an unsigned `x` from having its sign extended in a 64-bit sum.
template <class T>
__host__ __device__ __forceinline__ i32 widen_integer(T x) {
  i32 wide = x;
#ifdef __CUDA_ARCH__
  asm("" : "+r"(wide));
#endif
  return kIsSigned<T> ? wide : wide & kMost<i32>;
}

/// Truncates and saturates to a 32- or 64-bit integer. NaN gives 0.
template <class T, class Float>
__host__ __device__ __forceinline__ T to_wide_integer(Float x) {
#ifdef __CUDA_ARCH__
  constexpr bool kSingle = kSame<Float, float>;
  T whole;
  if constexpr (kSame<T, i32>) whole = kSingle ? __float2int_rz(x) : __double2int_rz(x);
  if constexpr (kSame<T, u32>) whole = kSingle ? __float2uint_rz(x) : __double2uint_rz(x);
  if constexpr (kSame<T, i64>) whole = kSingle ? __float2ll_rz(x) : __double2ll_rz(x);
  if constexpr (kSame<T, u64>) whole = kSingle ? __float2ull_rz(x) : __double2ull_rz(x);
  // The hardware always saturates, but takes NaN to 0 only between 32-bit types.
  return (kSingle && sizeof(T) == 4) || x == x ? whole : 0;
#else
  return x != x ? 0 : x <= Float(kLeast<T>) ? kLeast<T> : x >= Float(kMost<T>) ? kMost<T> : T(x);
#endif
}

template <class T, class Float>
__host__ __device__ __forceinline__ T to_integer(Float x) {
  if constexpr (sizeof(T) >= 4) {
    return to_wide_integer<T>(x);
  } else {
    const i32 whole = to_wide_integer<i32>(x);
    const i32 raised = whole < kLeast<T> ? i32(kLeast<T>) : whole;
    return T(raised > kMost<T> ? i32(kMost<T>) : raised);
  }
}

#ifdef __CUDA_ARCH__
/// The usual way to a pixel, in one instruction.
template <>
__host__ __device__ __forceinline__ u8 to_integer(float x) {
  u32 whole;
  asm("cvt.rzi.u8.f32 %0, %1;" : "=r"(whole) : "f"(x));
  return u8(whole);
}
#endif

}  // namespace detail

/// Integers wrap. A float becomes an integer by truncating and saturating, and NaN gives 0. To
/// `bool` is `!= 0`. To a float type rounds once, to nearest even.
template <class T, class From>
__host__ __device__ __forceinline__ T convert(From x) {
  using detail::kIsFloat;
  using detail::kSame;
  if constexpr (kSame<T, From>) {
    return x;
  } else if constexpr (detail::kIsHalf<From>) {
    return convert<T>(detail::widen(x));
  } else if constexpr (kSame<T, f16> && kIsFloat<From>) {
    return detail::to_f16(x);
  } else if constexpr (kSame<T, f16>) {
    return detail::to_f16(float(x));  // An integer that a float must round is past f16's range.
  } else if constexpr (kSame<T, bf16> && (kSame<From, float> || sizeof(From) < 4)) {
    return detail::to_bf16(float(x));
  } else if constexpr (kSame<T, bf16>) {
    return detail::to_bf16(detail::round_to_odd(x));
  } else if constexpr (kIsFloat<From> && !kIsFloat<T> && !kSame<T, bool>) {
    return detail::to_integer<T>(x);
  } else if constexpr (!kIsFloat<T> && sizeof(From) == 2) {
    return T(detail::widen_integer(x));
  } else if constexpr (sizeof(T) == 2) {
    return T(opaque(detail::Unsigned<From>(x)));
  } else {
    return T(x);
  }
}

}  // namespace heddle
