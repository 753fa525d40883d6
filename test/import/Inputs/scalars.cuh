// Functions and constants over scalars.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <vector>

typedef double real;

namespace units::si {
using metres = real;
constexpr metres kInch = 0.0254;
__host__ __device__ inline metres from_inches(real inches) { return inches * kInch; }
}  // namespace units::si
namespace si = units::si;

constexpr float kHalf = 0.5f;
constexpr std::uint64_t kGolden = 0x9e3779b97f4a7c15;
constexpr bool kIsOn = true;
static const int kSide = 3, kArea = kSide * kSide;
enum { kRed, kGreen, kBlue = 7 };
enum class Rounding : std::uint8_t { down = 1, up };
struct Limits {
  static constexpr short kLeast = -5;
  __device__ static int raise(int x) { return x < kLeast ? kLeast : x; }
};

__device__ inline int which(bool) { return 1; }
__device__ inline int which(std::uint8_t) { return 8; }
__device__ inline int which(int) { return 32; }
__device__ inline int which(unsigned) { return 33; }
__device__ inline int which(std::int64_t) { return 64; }
__device__ inline int which(float) { return 320; }
__device__ inline int which(double) { return 640; }
__device__ inline int which(Rounding) { return -1; }
inline int which(const std::vector<int>& items) { return items.size(); }

__device__ inline int width(int) { return 32; }
__device__ inline int width(long long) { return 64; }

__device__ inline float scale(float x, float by = kHalf, int offset = kArea) {
  return x * by + offset;
}
__device__ inline int halve(int x, Rounding rounding) {
  return (x + (rounding == Rounding::up)) / 2;
}
__device__ inline Rounding flip(Rounding r) {
  return r == Rounding::up ? Rounding::down : Rounding::up;
}
__device__ inline signed char narrow(short x, unsigned short y) { return x + y; }
__device__ inline bool is_odd(const std::uint64_t& x) { return x % 2 == 1; }
__device__ inline double exactly(double x) { return x; }

template <class T>
__device__ T lerp(T a, T b, T t) {
  return a + (b - a) * t;
}
template <class T>
__device__ int bytes(T) {
  return sizeof(T);
}
template <>
__device__ inline int bytes(bool) {
  return -1;
}
template <class... T>
__device__ auto total(T... terms) {
  return (terms + ...);
}

__device__ inline __half half_step(__half x) { return __hadd(x, __float2half(1)) * half(2.0f); }
__device__ inline __nv_bfloat16 brain_step(__nv_bfloat16 x) { return x + __float2bfloat16(1); }

// These have the names of built-ins.
__device__ inline float round(float x, int places) { return x + places; }
__device__ inline float clamp(float, float, float) { return -1; }
inline int sum(const std::vector<int>& items) { return items.size(); }
