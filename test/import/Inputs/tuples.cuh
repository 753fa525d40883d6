// Functions over vectors and structures.
#pragma once

#include <cuComplex.h>
#include <cuda_fp16.h>

#include <string>
#include <utility>

// As in NVIDIA's helper_math.h, these add to CUDA's own overloads.
__device__ inline float3 make_float3(float s) { return make_float3(s, s, s); }
__device__ inline float3 fminf(float3 a, float3 b) {
  return make_float3(fminf(a.x, b.x), fminf(a.y, b.y), fminf(a.z, b.z));
}
__device__ inline float3 operator*(float3 a, float s) { return {a.x * s, a.y * s, a.z * s}; }
__device__ inline float3 capped(float3 v, float most) { return fminf(v * 2, make_float3(most)); }

__device__ inline int kind(float2) { return 2; }
__device__ inline int kind(float3) { return 3; }
__device__ inline int kind(double2) { return 20; }
__device__ inline int kind(uchar4) { return 4; }
template <class V>
__device__ auto last(V v) {
  return v.z;
}

typedef struct __attribute__((packed)) {
  unsigned char tag;
  double weight;
} Tagged;
__device__ inline Tagged heavier(Tagged t) { return {(unsigned char)(t.tag + 1), t.weight * 2}; }

struct Ray {
  float2 origin;
  int steps[2];

  // Its parameters are not in the order of the fields.
  __device__ Ray(int step, float2 start) : origin(start), steps{step, -step} {}
  std::string describe() const { return std::to_string(steps[0]); }
  __device__ Ray advanced() const;
};
__device__ inline Ray Ray::advanced() const {
  return Ray(steps[1], make_float2(origin.x + steps[0], origin.y));
}
__device__ inline Ray advance(const Ray& ray) { return ray.advanced(); }

template <class T, int N>
struct Vector {
  using Element = T;
  T items[N];

  __device__ Element operator[](int at) const { return items[at]; }
  friend __device__ Vector operator-(Vector v) {
    for (T& item : v.items) item = -item;
    return v;
  }
};
template <class T, int N>
__device__ typename Vector<T, N>::Element minus_last(Vector<T, N> v) {
  return (-v)[N - 1];
}

template <class T, int N>
__device__ T inner(const Vector<T, N>& a, const Vector<T, N>& b) {
  T total = 0;
  for (int at = 0; at < N; ++at) total += a[at] * b[at];
  return total;
}
__device__ inline float squared_real(cuFloatComplex z) { return cuCrealf(cuCmulf(z, z)); }

struct Kelvin {
  float value;
};
__device__ inline Kelvin warmer(Kelvin k) { return {k.value + 1}; }
__device__ inline std::pair<int, int> divide(int a, int b) { return {a / b, a % b}; }
__device__ inline __half2 twice(__half2 pair) { return __hadd2(pair, pair); }
constexpr float3 kUp = {0, 1, 0.5f};

/// The function x -> gain * x + offset. Composing them does not commute.
struct Affine {
  int gain, offset;
};
__device__ inline Affine compose(Affine f, Affine g) {
  return {f.gain * g.gain, f.offset * g.gain + g.offset};
}
template <class T>
__device__ T gcd(T a, T b) {
  return b == 0 ? a : gcd(b, a % b);
}
