// The header that random programs import. headers.py has a twin of each declaration in Heddle.
// All its arithmetic is exact on the arguments that it gets there.

#pragma once

#include <cuda_fp16.h>

#include <cstdint>

namespace drawn {

struct Span {
  std::int32_t low, high;
};

/// x -> gain * x + step.
struct Map {
  std::uint32_t gain, step;
};

enum class Level : std::uint8_t { kLow = 1, kHigh = 5 };

constexpr int kStride = 7;
constexpr float kQuarter = 0.25F;
constexpr Span kWindow{-2, 9};

__constant__ const std::int32_t kPrimes[8] = {2, 3, 5, 7, 11, 13, 17, 19};

__device__ inline std::uint32_t scramble(std::uint32_t x) { return (x ^ (x >> 15)) * 0x2c1b3c6dU; }

__device__ inline std::int32_t prime(std::uint32_t at) { return kPrimes[at % 8]; }

__host__ __device__ inline float scaled(float x, float factor = 0.5F) { return x * factor; }

__device__ inline __half half_sum(__half a, __half b) { return __hadd(a, b); }

template <class T>
__host__ __device__ T twice_less(T a, T b) {
  return a + a - b;
}

__device__ inline Span ordered(std::int32_t a, std::int32_t b) {
  return a < b ? Span{a, b} : Span{b, a};
}

__device__ inline float cross(const float2& a, float2 b) { return a.x * b.y - a.y * b.x; }

template <class T>
__device__ T last_nonzero(T a, T b) {
  return b != 0 ? b : a;
}

__device__ inline Map compose(const Map& f, const Map& g) {
  return {f.gain * g.gain, f.step * g.gain + g.step};
}

}  // namespace drawn
