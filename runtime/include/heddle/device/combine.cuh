// Combines values across the threads of a block: by shuffles within a warp, and through shared
// memory beyond it.
#pragma once

#include "heddle/device/combiners.cuh"

namespace heddle {
namespace detail {

[[maybe_unused]] constexpr unsigned kWarpSize = 32;
[[maybe_unused]] constexpr unsigned kWholeWarp = 0xffffffff;

__device__ __forceinline__ unsigned linear_thread_id() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

/// A shuffle moves 32 or 64 bits, so narrower types travel as an integer.
template <class T>
__device__ __forceinline__ auto pack(T value) {
  if constexpr (kIsHalf<T>) {
    return u32(value.bits);
  } else {
    return +value;
  }
}

template <class T, class Packed>
__device__ __forceinline__ T unpack(Packed packed) {
  if constexpr (kIsHalf<T>) {
    return {u16(packed)};
  } else {
    return T(packed);
  }
}

/// Leaves the result in each group's first lane. Only there is the order right.
template <int Lanes, int Stride, class F, class... T>
__device__ __forceinline__ void fold_in_warp(unsigned mask, F& combine, T&... values) {
#pragma unroll
  for (int distance = Stride; distance < Lanes * Stride; distance *= 2) {
    combine(values..., unpack<T>(__shfl_xor_sync(mask, pack(values), distance))...);
  }
}

/// Even a commuting `combine` needs the broadcast: a fused multiply-add rounds differently in
/// each lane.
template <int Lanes, int Stride, class F, class... T>
__device__ __forceinline__ void combine_in_warp(unsigned t, unsigned mask, F& combine,
                                                T&... values) {
  fold_in_warp<Lanes, Stride>(mask, combine, values...);
  ((values = unpack<T>(__shfl_sync(mask, pack(values), t % Stride, Lanes * Stride))), ...);
}

/// One of a thread's values, with the shared array through which the block exchanges it.
template <class T>
struct Exchange {
  T& value;
  T* slots;
};

template <class T, int Slots>
constexpr int kSlotBytes = (Slots * sizeof(T) + 15) / 16 * 16;

/// Calls that need as many bytes share them, so each starts with a barrier.
template <int Bytes>
__device__ __forceinline__ u8* scratch() {
  __shared__ __align__(16) u8 bytes[Bytes];
  return bytes;
}

template <int Slots, class T>
__device__ __forceinline__ Exchange<T> take_slots(u8*& unused, T& value) {
  T* slots = reinterpret_cast<T*>(unused);
  unused += kSlotBytes<T, Slots>;
  return {value, slots};
}

/// Every thread folds its group's `Count` slots for itself.
template <int Count, int Stride, class F, class... T>
__device__ __forceinline__ void fold_slots(unsigned first, F& combine, Exchange<T>... each) {
  ((each.value = each.slots[first]), ...);
#pragma unroll
  for (int i = 1; i < Count; ++i) combine(each.value..., each.slots[first + i * Stride]...);
}

/// For groups that span whole warps: a slot for each warp's part of each group.
template <int Lanes, int Stride, class F, class... T>
__device__ __forceinline__ void combine_warps(unsigned t, F& combine, Exchange<T>... each) {
  constexpr int kWarps = Lanes * Stride / kWarpSize;
  constexpr int kParts = kWarps * Stride;
  fold_in_warp<kWarpSize / Stride, Stride>(kWholeWarp, combine, each.value...);
  __syncthreads();
  if (t % kWarpSize < Stride) ((each.slots[t / kWarpSize * Stride + t % Stride] = each.value), ...);
  __syncthreads();

  const unsigned base = t / (Lanes * Stride) * kParts;
  if constexpr (kWarps > 4 && kWarpSize % kParts == 0) {
    ((each.value = each.slots[base + t % kParts]), ...);
    combine_in_warp<kWarps, Stride>(t, kWholeWarp, combine, each.value...);
  } else {
    fold_slots<kWarps, Stride>(base + t % Stride, combine, each...);
  }
}

/// For any groups: a slot for each thread.
template <int Lanes, int Stride, int Threads, class F, class... T>
__device__ __forceinline__ void combine_slots(unsigned t, F& combine, Exchange<T>... each) {
  const unsigned lane = t / Stride % Lanes;
  const unsigned first = t - lane * Stride;
  __syncthreads();
  ((each.slots[t] = each.value), ...);
  __syncthreads();

  if constexpr (Lanes <= 8 && Threads % (Lanes * Stride) == 0) {
    fold_slots<Lanes, Stride>(first, combine, each...);
  } else {
#pragma unroll
    for (unsigned distance = 1; distance < Lanes; distance *= 2) {
      const unsigned partner = t + distance * Stride;
      if (lane % (2 * distance) == 0 && lane + distance < Lanes && partner < Threads) {
        combine(each.value..., each.slots[partner]...);
        ((each.slots[t] = each.value), ...);
      }
      __syncthreads();
    }
    ((each.value = each.slots[first]), ...);
  }
}

}  // namespace detail

/// Combines the values of each group of `Lanes` threads that lie `Stride` apart, and gives every
/// thread of the group the same bits. All `Threads` threads of the block must call it.
///
/// Thread t, counted with x fastest, is in the group (t % Stride, t / (Stride * Lanes)).
/// `combine(T&... left, T... right)` must be associative; it need not commute, since lane order is
/// kept.
template <int Lanes, int Stride, int Threads, class F, class... T>
__device__ __forceinline__ void combine_threads([[maybe_unused]] F combine,
                                                [[maybe_unused]] T&... values) {
  using namespace detail;
  constexpr int kSpan = Lanes * Stride;
  constexpr bool kWholeGroups = Threads % kSpan == 0;
  [[maybe_unused]] const unsigned t = linear_thread_id();

  if constexpr (Lanes == 1) {
    return;
  } else if constexpr (kWholeGroups && kWarpSize % kSpan == 0) {
    constexpr unsigned kLeftOver = Threads % kWarpSize;
    const bool in_short_warp = kLeftOver != 0 && t / kWarpSize == Threads / kWarpSize;
    const unsigned mask = in_short_warp ? (1u << kLeftOver) - 1 : kWholeWarp;
    combine_in_warp<Lanes, Stride>(t, mask, combine, values...);
  } else if constexpr (kWholeGroups && kSpan % kWarpSize == 0 && kWarpSize / 2 % Stride == 0) {
    constexpr int kSlots = Threads / kWarpSize * Stride;
    u8* unused = scratch<(kSlotBytes<T, kSlots> + ...)>();
    combine_warps<Lanes, Stride>(t, combine, take_slots<kSlots>(unused, values)...);
  } else {
    u8* unused = scratch<(kSlotBytes<T, Threads> + ...)>();
    combine_slots<Lanes, Stride, Threads>(t, combine, take_slots<Threads>(unused, values)...);
  }
}

}  // namespace heddle
