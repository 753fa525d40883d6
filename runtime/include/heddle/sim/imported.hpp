// What CUDA predeclares and imported code may use, for the host. heddle/device/imported.cuh
// includes this at its end. The approximate intrinsics are exact here.
#pragma once

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses): CUDA chose the names.
namespace heddle_import {

#define HEDDLE_VECTORS(name, T)                                                 \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                            \
  struct name##3 { T x, y, z; };                                                \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                    \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }            \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
HEDDLE_VECTORS(char, signed char)
HEDDLE_VECTORS(uchar, unsigned char)
HEDDLE_VECTORS(short, short)
HEDDLE_VECTORS(ushort, unsigned short)
HEDDLE_VECTORS(int, int)
HEDDLE_VECTORS(uint, unsigned)
HEDDLE_VECTORS(long, long)
HEDDLE_VECTORS(ulong, unsigned long)
HEDDLE_VECTORS(longlong, long long)
HEDDLE_VECTORS(ulonglong, unsigned long long)
HEDDLE_VECTORS(float, float)
HEDDLE_VECTORS(double, double)
#undef HEDDLE_VECTORS

// Unlike those of `std`, these take mixed types, and ignore a NaN.
#define HEDDLE_EXTREMA(A, B)                                                                      \
  inline auto min(A a, B b) { return decltype(a + b)(a) < decltype(a + b)(b) || b != b ? a : b; } \
  inline auto max(A a, B b) { return decltype(a + b)(a) > decltype(a + b)(b) || b != b ? a : b; }
#define HEDDLE_MIXED_EXTREMA(A, B) \
  HEDDLE_EXTREMA(A, A) HEDDLE_EXTREMA(A, B) HEDDLE_EXTREMA(B, A) HEDDLE_EXTREMA(B, B)
HEDDLE_MIXED_EXTREMA(int, unsigned)
HEDDLE_MIXED_EXTREMA(long, unsigned long)
HEDDLE_MIXED_EXTREMA(long long, unsigned long long)
HEDDLE_MIXED_EXTREMA(float, double)
#undef HEDDLE_MIXED_EXTREMA
#undef HEDDLE_EXTREMA

// Functions that C lacks.

#define HEDDLE_UNARY(name, value)                        \
  inline double name(double x) { return value; }         \
  inline float name(float x) { return name(double(x)); } \
  inline float name##f(float x) { return name(double(x)); }
HEDDLE_UNARY(rcbrt, 1 / cbrt(x))
HEDDLE_UNARY(sinpi, sin(numbers::pi* remainder(x, 2)))
HEDDLE_UNARY(cospi, sinpi(0.5 - fabs(remainder(x, 2))))
HEDDLE_UNARY(normcdf, erfc(-x / numbers::sqrt2) / 2)
HEDDLE_UNARY(j0, __builtin_j0(x))
HEDDLE_UNARY(j1, __builtin_j1(x))
HEDDLE_UNARY(y0, __builtin_y0(x))
HEDDLE_UNARY(y1, __builtin_y1(x))
#undef HEDDLE_UNARY

template <class T>
void sincos(decltype(T()) x, T* sine, T* cosine) {
  *sine = sin(x);
  *cosine = cos(x);
}
template <class T>
void sincospi(decltype(T()) x, T* sine, T* cosine) {
  *sine = sinpi(x);
  *cosine = cospi(x);
}
inline void sincosf(float x, float* sine, float* cosine) { sincos(x, sine, cosine); }
inline void __sincosf(float x, float* sine, float* cosine) { sincos(x, sine, cosine); }
inline void sincospif(float x, float* sine, float* cosine) { sincospi(x, sine, cosine); }
inline double norm3d(double x, double y, double z) { return hypot(hypot(x, y), z); }
inline float norm3df(float x, float y, float z) { return norm3d(x, y, z); }
inline float rnorm3df(float x, float y, float z) { return 1 / norm3d(x, y, z); }
inline float rhypotf(float x, float y) { return 1 / hypot(double(x), double(y)); }
inline float fdividef(float x, float y) { return x / y; }

// Intrinsics on floats.

#define HEDDLE_ROUNDED(prefix, T)                     \
  inline T prefix##add_rn(T x, T y) { return x + y; } \
  inline T prefix##sub_rn(T x, T y) { return x - y; } \
  inline T prefix##mul_rn(T x, T y) { return x * y; } \
  inline T prefix##div_rn(T x, T y) { return x / y; } \
  inline T prefix##rcp_rn(T x) { return 1 / x; }      \
  inline T prefix##sqrt_rn(T x) { return sqrt(x); }
HEDDLE_ROUNDED(__f, float)
HEDDLE_ROUNDED(__d, double)
#undef HEDDLE_ROUNDED

inline float __fmaf_rn(float a, float b, float c) { return fma(a, b, c); }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }
inline float __frsqrt_rn(float x) { return 1 / sqrt(double(x)); }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }

template <class T>
T saturate_to(double whole) {
  using Limits = numeric_limits<T>;
  return whole != whole ? 0 : T(clamp<double>(whole, Limits::min(), Limits::max()));
}
#define HEDDLE_TO_INTEGER(name, From, To)                           \
  inline To name##_rn(From x) { return saturate_to<To>(rint(x)); }  \
  inline To name##_rz(From x) { return saturate_to<To>(trunc(x)); } \
  inline To name##_rd(From x) { return saturate_to<To>(floor(x)); } \
  inline To name##_ru(From x) { return saturate_to<To>(ceil(x)); }
HEDDLE_TO_INTEGER(__float2int, float, int)
HEDDLE_TO_INTEGER(__float2uint, float, unsigned)
HEDDLE_TO_INTEGER(__double2int, double, int)
HEDDLE_TO_INTEGER(__double2uint, double, unsigned)
#undef HEDDLE_TO_INTEGER

inline float __int2float_rn(int x) { return x; }
inline float __uint2float_rn(unsigned x) { return x; }
inline float __double2float_rn(double x) { return x; }
inline unsigned __float_as_uint(float x) { return bit_cast<unsigned>(x); }
inline float __uint_as_float(unsigned x) { return bit_cast<float>(x); }
inline long long __double_as_longlong(double x) { return bit_cast<long long>(x); }
inline double __longlong_as_double(long long x) { return bit_cast<double>(x); }

// Intrinsics on integers.

inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __mulhi(int x, int y) { return int64_t(x) * y >> 32; }
inline unsigned __umulhi(unsigned x, unsigned y) { return uint64_t(x) * y >> 32; }
inline long long __mul64hi(long long x, long long y) { return __int128_t(x) * y >> 64; }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return __uint128_t(x) * y >> 64;
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned count) {
  return (uint64_t(high) << 32 | low) << (count % 32) >> 32;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned count) {
  return (uint64_t(high) << 32 | low) >> (count % 32);
}

inline unsigned long long __brevll(unsigned long long x) {
  unsigned long long reversed = 0;
  for (int bit = 0; bit < 64; ++bit) reversed = reversed << 1 | (x >> bit & 1);
  return reversed;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  unsigned picked = 0;
  for (int byte = 0; byte < 4; ++byte) {
    const int from = selectors >> 4 * byte & 7;
    picked |= ((uint64_t(high) << 32 | low) >> 8 * from & 0xff) << 8 * byte;
  }
  return picked;
}

}  // namespace heddle_import
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)
