// The approximate functions of `math fast` that CUDA has no intrinsic for. They flush subnormals.

#pragma once

namespace heddle {

__device__ __forceinline__ float fast_sqrt(float x) {
#ifdef HEDDLE_SIMULATOR
  return sqrtf(x);
#else
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#endif
}

__device__ __forceinline__ float fast_rsqrt(float x) {
#ifdef HEDDLE_SIMULATOR
  return rsqrtf(x);
#else
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#endif
}

/// Its relative error is up to 2^-11.
__device__ __forceinline__ float fast_tanh(float x) {
#ifdef HEDDLE_SIMULATOR
  return tanhf(x);
#else
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
#endif
}

}  // namespace heddle
