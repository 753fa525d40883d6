// A way round three faults of the CUDA 13.0 assembler:
// - From sm_90, it joins two `min` or two `max` into one instruction, and drops a negation of the
//   first one's operands. So a negation must not go straight into an extremum.
// - From sm_90, it joins `max(min(a, b), 0) == b` into one instruction, which may compare with `a`
//   instead. So the result of `max` must not go straight into anything that may become `==`.
// - It negates a 16-bit integer in 32 bits and does not wrap the result. So no arithmetic may be
//   narrowed to 16 bits.
#pragma once

#include "heddle/device/types.cuh"

namespace heddle {

/// Gives `x`. If that is an integer, neither the compiler nor the assembler sees where it came
/// from. The assembler drops the trip through 64 bits, but only after it has chosen what to join.
template <class T>
__host__ __device__ __forceinline__ T opaque(T x) {
#ifdef __CUDA_ARCH__
  if constexpr (!detail::kIsFloat<T> && !detail::kIsHalf<T>) {
    i64 wide = x;
    asm("" : "+l"(wide));
    return T(wide);
  }
#endif
  return x;
}

}  // namespace heddle
