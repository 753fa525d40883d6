// What real headers do: use the library and the preprocessor, and hold much that is for the host.
#pragma once

#include <cuda_runtime.h>
#include <math_constants.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <cfloat>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <numbers>
#include <type_traits>

#include "table.h"

#define LIB_BEGIN \
  namespace lib { \
  inline namespace v2 {
#define LIB_END \
  }             \
  }
#define DEFINE_STEPS(by)                                  \
  __device__ inline int up_##by(int x) { return x + by; } \
  __device__ inline int down_##by(int x) { return x - by; }

using namespace std;

__global__ void fill(float* out) { out[threadIdx.x] = 1; }
inline void launch(float* out) { fill<<<1, 32>>>(out); }

__device__ inline int outermost() { return 5; }

LIB_BEGIN

DEFINE_STEPS(10)

constexpr int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
constexpr float kWeights[] = {0.25f, 0.5f, 0.75f};
inline bool is_valid(int at) { return at >= 0 && puts("checked"); }

__device__ inline float tables(int at) {
  assert(is_valid(at));
  static const int kOwn[] = {100, 200, 300};
  const std::array<int, 3> local = {1000, 2000, 3000};
  return kWeights[at] + SQUARE(kPrimes[at]) + kOwn[at] + local[at];
}

__device__ inline int outermost() { return ::outermost() + hundred(); }

__host__ __device__ inline uint64_t wide_product(uint64_t a, uint64_t b) { return a * b; }
__host__ __device__ inline uint32_t high_half(uint32_t a, uint32_t b) {
#ifdef __CUDA_ARCH__
  uint32_t high;
  asm("mul.hi.u32 %0, %1, %2;" : "=r"(high) : "r"(a), "r"(b));
  return high;
#else
  return wide_product(a, b) >> 32;
#endif
}

__device__ inline int chosen() {
#if TABLE_SIZE > 8
  return not even C++;
#else
  return 4;
#endif
}

__device__ inline double maths(float x) {
  using std::floor;
  return std::sqrt(x) + pow(x, 2) + floor(std::hypot(3, x) + 0.5) + fabsf(-x) + std::ldexp(x, 3) +
         std::clamp(x, 0.0f, 1.0f) + max(1, 2) + ::std::abs(-3);
}

__device__ inline int limits(float big) {
  return (big == FLT_MAX) + (big == std::numeric_limits<float>::max()) + std::isinf(big * 2) +
         (big * 2 == INFINITY) + (big < CUDART_INF_F) + std::isnan(NAN) +
         (float(M_PI) == std::numbers::pi_v<float>)+(std::numeric_limits<int16_t>::min() ==
                                                     INT16_MIN) +
         (UINT64_C(1) << 40 > UINT32_MAX) + (std::numeric_limits<double>::epsilon() == DBL_EPSILON);
}

__device__ inline uint intrinsics(uint x) {
  return __popc(x) + __clz(x) + (__brev(x) >> 24) + __umulhi(x, 1u << 31) +
         __byte_perm(x, 0, 0x4440) + __float2int_rn(__saturatef(x) + 1.5f);
}

template <class T>
struct Traits {
  static constexpr int kCode = 0;
};
template <>
struct Traits<float> {
  static constexpr int kCode = 10;
};
template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
__device__ int code(T) {
  return 1;
}
template <std::floating_point T>
__device__ int code(T x) {
  const auto add = [x](auto y) { return x + y; };
  if constexpr (sizeof(T) == 4)
    return add(Traits<T>::kCode);
  else
    return add(factorial(4));
}

LIB_END
