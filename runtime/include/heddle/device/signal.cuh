// Signals between blocks: words of global memory that one block stores while others poll them.
// They order nothing else, so a signal that announces other data needs a `__threadfence()` before
// its store, and another after its load.
#pragma once

#include "heddle/device/types.cuh"

namespace heddle {
namespace detail {

template <class T>
constexpr bool kIsSignal = kSame<T, u32> || kSame<T, u64> || kSame<T, uint4>;

}  // namespace detail

#ifndef HEDDLE_SIMULATOR

/// A single access, which other blocks see whole or not at all. PTX promises that of `.b128`, but
/// not of a vector of four words.
template <class T>
__device__ __forceinline__ void store_relaxed(T* to, T value) {
  static_assert(detail::kIsSignal<T>);
  if constexpr (sizeof(T) == 4) {
    asm volatile("st.relaxed.gpu.u32 [%0], %1;" : : "l"(to), "r"(value) : "memory");
  } else if constexpr (sizeof(T) == 8) {
    asm volatile("st.relaxed.gpu.u64 [%0], %1;" : : "l"(to), "l"(value) : "memory");
  } else {
    const u64 low = u64(value.y) << 32 | value.x;
    const u64 high = u64(value.w) << 32 | value.z;
    asm volatile("{ .reg .b128 whole; mov.b128 whole, {%1, %2}; st.relaxed.gpu.b128 [%0], whole; }"
                 :
                 : "l"(to), "l"(low), "l"(high)
                 : "memory");
  }
}

/// A single access, which sees the stores of other blocks sooner or later.
template <class T>
__device__ __forceinline__ T load_relaxed(const T* from) {
  static_assert(detail::kIsSignal<T>);
  T value;
  if constexpr (sizeof(T) == 4) {
    asm volatile("ld.relaxed.gpu.u32 %0, [%1];" : "=r"(value) : "l"(from) : "memory");
  } else if constexpr (sizeof(T) == 8) {
    asm volatile("ld.relaxed.gpu.u64 %0, [%1];" : "=l"(value) : "l"(from) : "memory");
  } else {
    u64 low, high;
    asm volatile("{ .reg .b128 whole; ld.relaxed.gpu.b128 whole, [%2]; mov.b128 {%0, %1}, whole; }"
                 : "=l"(low), "=l"(high)
                 : "l"(from)
                 : "memory");
    value = {u32(low), u32(low >> 32), u32(high), u32(high >> 32)};
  }
  return value;
}

/// Belongs in every polling loop, to leave the memory system to the blocks that are awaited.
__device__ __forceinline__ void pause(unsigned nanoseconds = 32) { __nanosleep(nanoseconds); }

#else  // These are the only places where the simulator lets another block run.

template <class T>
void store_relaxed(T* to, T value, sim::Site site = sim::Site::here()) {
  static_assert(detail::kIsSignal<T>);
  sim::check_alignment(to, sizeof(T));
  sim::give_way(sim::Signal::access, site);
  const bool changes = __builtin_memcmp(to, &value, sizeof(T)) != 0;
  *to = value;
  // Giving way again shows a signal that is stored before the data that it announces.
  sim::give_way(changes ? sim::Signal::change : sim::Signal::access, site);
}

template <class T>
T load_relaxed(const T* from, sim::Site site = sim::Site::here()) {
  static_assert(detail::kIsSignal<T>);
  sim::check_alignment(from, sizeof(T));
  sim::give_way(sim::Signal::access, site);
  return *from;
}

inline void pause(unsigned /*nanoseconds*/ = 0, sim::Site site = sim::Site::here()) {
  sim::give_way(sim::Signal::pause, site);
}

#endif

}  // namespace heddle
