#pragma once

// Makes CUDA kernels compile as host C++, into a module that the simulator runs. Include it first,
// and put `HEDDLE_SIM_KERNEL(name)` after the kernels, once for each.

#include "heddle/sim/context.hpp"
#include "heddle/sim/libc.hpp"

// From here on nothing is exported unasked. Otherwise a kernel called `y1` would resolve to libm's
// function, and two modules would share the `__shared__` variables of their templates.
#pragma GCC visibility push(hidden)

#define HEDDLE_SIMULATOR 1

#define __global__
#define __device__
#define __host__
// Nothing else has this visibility, by which the simulator finds these in the symbol table.
#define __constant__ __attribute__((visibility("protected")))
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// The simulator finds these in the module's symbol table, and swaps them when it changes blocks.
#define __shared__ static

#define HEDDLE_SIM_EXPORT extern "C" __attribute__((visibility("default")))
#define HEDDLE_SIM_KERNEL(name)                                    \
  HEDDLE_SIM_EXPORT void heddle_sim_run_##name(void** arguments) { \
    heddle::sim::unpack_and_call(::name, arguments);               \
  }

namespace heddle::sim {

static Context context;

template <class T>
T& next_argument(void**& arguments) {
  return *static_cast<T*>(*arguments++);
}

template <class... Parameters>
void unpack_and_call(void (*kernel)(Parameters...), [[maybe_unused]] void** arguments) {
  // Braces, unlike a call, evaluate from left to right.
  struct Call {
    Call(void (*kernel)(Parameters...), Parameters&... values) { kernel(values...); }
  };
  Call{kernel, next_argument<Parameters>(arguments)...};
}

inline void check_alignment(const void* pointer, int alignment) {
  if (reinterpret_cast<size_t>(pointer) % alignment != 0) {
    context.services->misaligned(context.scheduler, pointer, alignment);
  }
}

inline void give_way(Signal why, Site site) {
  context.services->give_way(context.scheduler, why, site);
}

inline unsigned vote_in_block(bool vote, Site site) {
  return context.services->meet_block(context.scheduler, vote, site).votes;
}

inline unsigned vote_in_warp(unsigned mask, bool vote, Site site) {
  return context.services->meet_warp(context.scheduler, mask, vote, context.lane, site).votes;
}

inline void run_in_warp(WarpInstruction instruction, void* operands, Site site) {
  context.services->run_in_warp(context.scheduler, instruction, operands, site);
}

/// Reads from the lane at `offset` from this one, or from itself if that leaves its `width` lanes.
template <class T>
T shuffle(unsigned mask, T value, int offset, int width, Site site) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  const int place = int(context.lane) % width + offset;
  const unsigned source = place >= 0 && place < width ? context.lane + offset : context.lane;
  unsigned long long bits = 0;
  memcpy(&bits, &value, sizeof(T));
  bits = context.services->meet_warp(context.scheduler, mask, bits, source, site).value;
  memcpy(&value, &bits, sizeof(T));
  return value;
}

}  // namespace heddle::sim

HEDDLE_SIM_EXPORT heddle::sim::Context* heddle_sim_context() { return &heddle::sim::context; }

struct alignas(8) uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

static constexpr const auto& threadIdx = heddle::sim::context.thread_index;
static constexpr const auto& blockIdx = heddle::sim::context.block_index;
static constexpr const auto& blockDim = heddle::sim::context.block_size;
static constexpr const auto& gridDim = heddle::sim::context.grid_size;
constexpr int warpSize = 32;

// Barriers and votes.

#define HEDDLE_SIM_SITE heddle::sim::Site site = heddle::sim::Site::here()

inline void __syncthreads(HEDDLE_SIM_SITE) { vote_in_block(false, site); }
inline int __syncthreads_count(int vote, HEDDLE_SIM_SITE) { return vote_in_block(vote, site); }
inline int __syncthreads_or(int vote, HEDDLE_SIM_SITE) { return vote_in_block(vote, site) != 0; }
inline int __syncthreads_and(int vote, HEDDLE_SIM_SITE) { return vote_in_block(!vote, site) == 0; }

inline void __syncwarp(unsigned mask = ~0u, HEDDLE_SIM_SITE) { vote_in_warp(mask, false, site); }
inline unsigned __ballot_sync(unsigned mask, int vote, HEDDLE_SIM_SITE) {
  return vote_in_warp(mask, vote, site);
}
inline int __any_sync(unsigned mask, int vote, HEDDLE_SIM_SITE) {
  return vote_in_warp(mask, vote, site) != 0;
}
inline int __all_sync(unsigned mask, int vote, HEDDLE_SIM_SITE) {
  return vote_in_warp(mask, !vote, site) == 0;
}

inline void __threadfence() {}
inline void __threadfence_block() {}

// Shuffles.

template <class T>
T __shfl_sync(unsigned mask, T value, int lane, int width = warpSize, HEDDLE_SIM_SITE) {
  const int own = heddle::sim::context.lane % width;
  return heddle::sim::shuffle(mask, value, (lane & (width - 1)) - own, width, site);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits, int width = warpSize, HEDDLE_SIM_SITE) {
  const int own = heddle::sim::context.lane;
  const int offset = (own ^ bits) - own;
  // This shuffle alone may read from an earlier group of `width` lanes.
  return heddle::sim::shuffle(mask, value, offset, offset < 0 ? warpSize : width, site);
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize, HEDDLE_SIM_SITE) {
  return heddle::sim::shuffle(mask, value, -int(delta), width, site);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize, HEDDLE_SIM_SITE) {
  return heddle::sim::shuffle(mask, value, int(delta), width, site);
}

#undef HEDDLE_SIM_SITE

// Atomics. Threads switch only where they block, so a plain update will do. `decltype(+T())`
// keeps the operand out of deduction, so that it converts as in CUDA.

template <class T>
T atomicExch(T* target, decltype(+T()) value) {
  const T old = *target;
  *target = value;
  return old;
}

template <class T>
T atomicCAS(T* target, decltype(+T()) expected, decltype(+T()) value) {
  return atomicExch(target, *target == expected ? value : *target);
}

template <class T>
T atomicAdd(T* target, decltype(+T()) value) {
  return atomicExch(target, *target + value);
}

inline int atomicAdd(int* target, int value) {
  return atomicExch(target, int(unsigned(*target) + unsigned(value)));
}

template <class T>
T atomicMin(T* target, decltype(+T()) value) {
  return atomicExch(target, value < *target ? value : *target);
}

template <class T>
T atomicMax(T* target, decltype(+T()) value) {
  return atomicExch(target, value > *target ? value : *target);
}

template <class T>
T atomicAnd(T* target, decltype(+T()) value) {
  return atomicExch(target, *target & value);
}

template <class T>
T atomicOr(T* target, decltype(+T()) value) {
  return atomicExch(target, *target | value);
}

inline unsigned atomicInc(unsigned* target, unsigned last) {
  return atomicExch(target, *target >= last ? 0 : *target + 1);
}

// Loads with a cache hint, and bits.

template <class T>
T __ldg(const T* from) {
  return *from;
}

template <class T>
T __ldcg(const T* from) {
  return *from;
}

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
