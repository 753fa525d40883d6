// Copies from global to shared memory that go on while the thread computes. A thread commits its
// copies in groups, and waits for its own groups only: others need a barrier after that wait.
#pragma once

#include "heddle/device/run.cuh"

namespace heddle {

/// Starts a copy of 4, 8 or 16 bytes, to which both pointers are aligned. Unless `is_real`, it
/// writes zeros and does not read `global_from`. Before sm_80 it is a plain copy.
template <int Bytes>
__device__ __forceinline__ void copy_async(void* shared_to, const void* global_from,
                                           bool is_real = true) {
  static_assert(Bytes == 4 || Bytes == 8 || Bytes == 16);
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  const u32 to = u32(__cvta_generic_to_shared(shared_to));
  const u64 from = __cvta_generic_to_global(global_from);
  const u32 bytes_read = is_real ? Bytes : 0;
  if constexpr (Bytes == 16) {  // Only this size can bypass the L1 cache.
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :
                 : "r"(to), "l"(from), "r"(bytes_read)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;"
                 :
                 : "r"(to), "l"(from), "n"(Bytes), "r"(bytes_read)
                 : "memory");
  }
#else
  using Word = typename detail::Access<Bytes>::Word;
  detail::expect_aligned<Bytes>(shared_to);
  detail::expect_aligned<Bytes>(global_from);
  Word word = {};
  if (is_real) word = *static_cast<const Word*>(global_from);
  *static_cast<Word*>(shared_to) = word;
#ifdef HEDDLE_SIMULATOR
  sim::context.services->delay_copy(sim::context.scheduler, shared_to, Bytes);
#endif
#endif
}

/// Makes a group of the copies that this thread has started since the last one. It may be empty.
__device__ __forceinline__ void commit_copies() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" : : : "memory");
#elif defined(HEDDLE_SIMULATOR)
  sim::context.services->commit_copies(sim::context.scheduler);
#endif
}

/// Waits for all of this thread's groups but the latest `Pending`.
template <int Pending>
__device__ __forceinline__ void wait_for_copies() {
  static_assert(Pending >= 0);
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" : : "n"(Pending) : "memory");
#elif defined(HEDDLE_SIMULATOR)
  sim::context.services->wait_for_copies(sim::context.scheduler, Pending);
#endif
}

}  // namespace heddle
