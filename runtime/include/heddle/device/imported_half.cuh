// Stand-ins for cuda_fp16.h and cuda_bf16.h in imported code. Each operation is computed in a
// wider type and rounded once, so it gives the same bits on a GPU and on the host.
#pragma once

#include "heddle/device/convert.cuh"
#include "heddle/device/imported.cuh"

namespace heddle_import {

#define HEDDLE_OPERATOR(Type, op, result)                                \
  friend HEDDLE_BOTH Type operator op(Type a, Type b) { return result; } \
  friend HEDDLE_BOTH Type& operator op## = (Type & a, Type b) { return a = a op b; }

template <class Storage>
struct Half {
  Storage stored;

  Half() = default;
  HEDDLE_BOTH explicit Half(Storage bits) : stored(bits) {}
  template <class T, class = IfNumbers<T>>
  HEDDLE_BOTH Half(T x) : stored(heddle::convert<Storage>(x)) {}
  HEDDLE_BOTH operator float() const { return heddle::convert<float>(stored); }

  friend HEDDLE_BOTH Half operator-(Half a) { return -float(a); }
  HEDDLE_OPERATOR(Half, +, float(a) + float(b))
  HEDDLE_OPERATOR(Half, -, float(a) - float(b))
  HEDDLE_OPERATOR(Half, *, float(a) * float(b))
  HEDDLE_OPERATOR(Half, /, float(a) / float(b))
  friend HEDDLE_BOTH bool operator==(Half a, Half b) { return float(a) == float(b); }
  friend HEDDLE_BOTH bool operator!=(Half a, Half b) { return float(a) != float(b); }
  friend HEDDLE_BOTH bool operator<(Half a, Half b) { return float(a) < float(b); }
  friend HEDDLE_BOTH bool operator<=(Half a, Half b) { return float(a) <= float(b); }
  friend HEDDLE_BOTH bool operator>(Half a, Half b) { return float(a) > float(b); }
  friend HEDDLE_BOTH bool operator>=(Half a, Half b) { return float(a) >= float(b); }
};

template <class Storage>
struct alignas(4) HalfPair {
  Half<Storage> x, y;

  HalfPair() = default;
  HEDDLE_BOTH HalfPair(Half<Storage> low, Half<Storage> high) : x(low), y(high) {}

  friend HEDDLE_BOTH HalfPair operator-(HalfPair a) { return {-a.x, -a.y}; }
  HEDDLE_OPERATOR(HalfPair, +, HalfPair(a.x + b.x, a.y + b.y))
  HEDDLE_OPERATOR(HalfPair, -, HalfPair(a.x - b.x, a.y - b.y))
  HEDDLE_OPERATOR(HalfPair, *, HalfPair(a.x* b.x, a.y* b.y))
  HEDDLE_OPERATOR(HalfPair, /, HalfPair(a.x / b.x, a.y / b.y))
};
#undef HEDDLE_OPERATOR

using __half = Half<heddle::f16>;
using __half2 = HalfPair<heddle::f16>;
using __nv_bfloat16 = Half<heddle::bf16>;
using __nv_bfloat162 = HalfPair<heddle::bf16>;
using half = __half;
using half2 = __half2;
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

/// `name` is the type as it appears in its functions' names.
#define HEDDLE_HALF_FUNCTIONS(T, T2, name)                                             \
  HEDDLE_BOTH T __float2##name(float x) { return x; }                                  \
  HEDDLE_BOTH T __float2##name##_rn(float x) { return x; }                             \
  HEDDLE_BOTH T __double2##name(double x) { return x; }                                \
  HEDDLE_BOTH T __int2##name##_rn(int x) { return x; }                                 \
  HEDDLE_BOTH float __##name##2float(T x) { return x; }                                \
  HEDDLE_BOTH int __##name##2int_rn(T x) { return heddle::convert<int>(rintf(x)); }    \
  HEDDLE_BOTH int __##name##2int_rz(T x) { return heddle::convert<int>(x.stored); }    \
  HEDDLE_BOTH uint16_t __##name##_as_ushort(T x) { return x.stored.bits; }             \
  HEDDLE_BOTH T __ushort_as_##name(uint16_t bits) { return bit_cast<T>(bits); }        \
  HEDDLE_BOTH T __hadd(T a, T b) { return a + b; }                                     \
  HEDDLE_BOTH T __hsub(T a, T b) { return a - b; }                                     \
  HEDDLE_BOTH T __hmul(T a, T b) { return a * b; }                                     \
  HEDDLE_BOTH T __hdiv(T a, T b) { return a / b; }                                     \
  HEDDLE_BOTH T __hfma(T a, T b, T c) { return fma(double(a), double(b), double(c)); } \
  HEDDLE_BOTH T __hneg(T a) { return -a; }                                             \
  HEDDLE_BOTH T __habs(T a) { return fabsf(a); }                                       \
  HEDDLE_BOTH T __hmin(T a, T b) { return fminf(a, b); }                               \
  HEDDLE_BOTH T __hmax(T a, T b) { return fmaxf(a, b); }                               \
  HEDDLE_BOTH bool __heq(T a, T b) { return a == b; }                                  \
  HEDDLE_BOTH bool __hne(T a, T b) { return a < b || a > b; }                          \
  HEDDLE_BOTH bool __hlt(T a, T b) { return a < b; }                                   \
  HEDDLE_BOTH bool __hle(T a, T b) { return a <= b; }                                  \
  HEDDLE_BOTH bool __hgt(T a, T b) { return a > b; }                                   \
  HEDDLE_BOTH bool __hge(T a, T b) { return a >= b; }                                  \
  HEDDLE_BOTH bool __hisnan(T a) { return a != a; }                                    \
  HEDDLE_BOTH T hsqrt(T a) { return sqrtf(a); }                                        \
  HEDDLE_BOTH T hrsqrt(T a) { return 1 / sqrtf(a); }                                   \
  HEDDLE_BOTH T hrcp(T a) { return 1 / float(a); }                                     \
  HEDDLE_BOTH T hexp(T a) { return expf(a); }                                          \
  HEDDLE_BOTH T hexp2(T a) { return exp2f(a); }                                        \
  HEDDLE_BOTH T hlog(T a) { return logf(a); }                                          \
  HEDDLE_BOTH T hlog2(T a) { return log2f(a); }                                        \
  HEDDLE_BOTH T hsin(T a) { return sinf(a); }                                          \
  HEDDLE_BOTH T hcos(T a) { return cosf(a); }                                          \
  HEDDLE_BOTH T htanh(T a) { return tanhf(a); }                                        \
  HEDDLE_BOTH T hfloor(T a) { return floorf(a); }                                      \
  HEDDLE_BOTH T hceil(T a) { return ceilf(a); }                                        \
  HEDDLE_BOTH T htrunc(T a) { return truncf(a); }                                      \
  HEDDLE_BOTH T hrint(T a) { return rintf(a); }                                        \
  HEDDLE_BOTH T2 make_##name##2(T low, T high) { return {low, high}; }                 \
  HEDDLE_BOTH T2 __halves2##name##2(T low, T high) { return {low, high}; }             \
  HEDDLE_BOTH T2 __floats2##name##2_rn(float low, float high) { return {low, high}; }  \
  HEDDLE_BOTH T2 __float2##name##2_rn(float x) { return {x, x}; }                      \
  HEDDLE_BOTH T2 __float22##name##2_rn(float2 a) { return {a.x, a.y}; }                \
  HEDDLE_BOTH float2 __##name##22float2(T2 a) { return {a.x, a.y}; }                   \
  HEDDLE_BOTH T2 __##name##2##name##2(T x) { return {x, x}; }                          \
  HEDDLE_BOTH T2 __lowhigh2highlow(T2 a) { return {a.y, a.x}; }                        \
  HEDDLE_BOTH T2 __hneg2(T2 a) { return -a; }                                          \
  HEDDLE_BOTH T2 __h2div(T2 a, T2 b) { return a / b; }                                 \
  HEDDLE_BOTH T2 __hmin2(T2 a, T2 b) { return {__hmin(a.x, b.x), __hmin(a.y, b.y)}; }  \
  HEDDLE_BOTH T2 __hmax2(T2 a, T2 b) { return {__hmax(a.x, b.x), __hmax(a.y, b.y)}; }  \
  HEDDLE_BOTH T2 h2exp(T2 a) { return {hexp(a.x), hexp(a.y)}; }                        \
  HEDDLE_BOTH T2 h2log(T2 a) { return {hlog(a.x), hlog(a.y)}; }                        \
  HEDDLE_BOTH T2 h2sqrt(T2 a) { return {hsqrt(a.x), hsqrt(a.y)}; }                     \
  HEDDLE_BOTH T __low2##name(T2 a) { return a.x; }                                     \
  HEDDLE_BOTH T __high2##name(T2 a) { return a.y; }                                    \
  HEDDLE_BOTH float __low2float(T2 a) { return a.x; }                                  \
  HEDDLE_BOTH float __high2float(T2 a) { return a.y; }                                 \
  HEDDLE_BOTH T2 __hadd2(T2 a, T2 b) { return a + b; }                                 \
  HEDDLE_BOTH T2 __hsub2(T2 a, T2 b) { return a - b; }                                 \
  HEDDLE_BOTH T2 __hmul2(T2 a, T2 b) { return a * b; }                                 \
  HEDDLE_BOTH T2 __hfma2(T2 a, T2 b, T2 c) {                                           \
    return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};                             \
  }
HEDDLE_HALF_FUNCTIONS(__half, __half2, half)
HEDDLE_HALF_FUNCTIONS(__nv_bfloat16, __nv_bfloat162, bfloat16)
#undef HEDDLE_HALF_FUNCTIONS

}  // namespace heddle_import
