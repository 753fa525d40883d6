// Run-time checks. They report through a record, since a trap would kill the CUDA context.
#pragma once

#include "heddle/device/border.cuh"
#include "heddle/device/fault_record.cuh"

namespace heddle {
namespace detail {

/// The first report wins.
template <class Index>
__device__ __noinline__ void report(Fault* fault, int site, Index index, Index extent) {
  if (atomicCAS(&fault->site, 0, site) != 0) return;
  fault->index = i64(index);
  fault->extent = i64(extent);
}

}  // namespace detail

/// Whether `index` lies in `0 .. extent`; reports a fault if not. Two `int`s compare in 32 bits.
template <class Index, class Extent>
__device__ __forceinline__ bool check_index(Fault* fault, int site, Index index, Extent extent) {
  using Common = decltype(index + extent);
  if (inside<Common>(index, extent)) return true;
  detail::report<Common>(fault, site, index, extent);
  return false;
}

__device__ __forceinline__ void check(Fault* fault, int site, bool holds) {
  if (!holds) detail::report(fault, site, 0, 0);
}

/// The same, with two numbers for the message.
__device__ __forceinline__ void check(Fault* fault, int site, bool holds, i64 first, i64 second) {
  if (!holds) detail::report(fault, site, first, second);
}

/// Whether a loop should give up because a fault may have fed it a value on which it never ends.
/// It looks once in 1,024 iterations, and two threads may get different answers.
__device__ __forceinline__ bool abandoned(const Fault* fault, unsigned iteration) {
  constexpr unsigned kPeriod = 1024;
  const volatile int* site = &fault->site;
  return iteration % kPeriod == kPeriod - 1 && *site != 0;
}

}  // namespace heddle
