// Border modes. Each takes any index, however far out, into `0 .. extent`, and gives 0 for an
// extent of 0. Only an index that is more than an extent away costs a division.
#pragma once

#include "heddle/device/scalar.cuh"

namespace heddle {

template <class Index>
__host__ __device__ __forceinline__ bool inside(Index index, Index extent) {
  return detail::Unsigned<Index>(index) < detail::Unsigned<Index>(extent);
}

/// a a | a b c | c c
template <class Index>
__host__ __device__ __forceinline__ Index clamp_index(Index index, Index extent) {
  return max<Index>(min<Index>(index, extent - 1), 0);
}

/// b c | a b c | a b
template <class Index>
__host__ __device__ __forceinline__ Index wrap_index(Index index, Index extent) {
  const Index moved = index < 0 ? index + extent : index < extent ? index : index - extent;
  return inside(moved, extent) ? moved : mod(index, extent);
}

/// b a | a b c | c b
template <class Index>
__host__ __device__ __forceinline__ Index mirror_index(Index index, Index extent) {
  using Unsigned = detail::Unsigned<Index>;
  const Unsigned period = 2 * Unsigned(extent);
  Unsigned phase = index < 0 ? ~index : index;
  if (phase >= period) phase = mod(phase, period);
  return Index(min<Unsigned>(phase, period - 1 - phase));
}

/// c b | a b c | b a
template <class Index>
__host__ __device__ __forceinline__ Index reflect_index(Index index, Index extent) {
  using Unsigned = detail::Unsigned<Index>;
  const Unsigned period = 2 * Unsigned(max<Index>(extent - 1, 0));
  Unsigned phase = abs(index);
  if (phase > period) phase = mod(phase, period);
  return Index(min<Unsigned>(phase, period - phase));
}

}  // namespace heddle
