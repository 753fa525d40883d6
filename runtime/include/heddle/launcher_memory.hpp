// Stream-ordered device memory for a generated launcher, on the CUDA runtime API.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <mutex>
#include <string>

#include "heddle/launcher_calls.hpp"

namespace heddle::cudart {

/// The current device's. The default pool would give its memory back at each wait, and the next
/// call would map it again. It is never destroyed, as the CUDA runtime may shut down first.
inline cudaMemPool_t scratch_pool() {
  static std::mutex mutex;
  static std::map<int, cudaMemPool_t> pools;
  const int device = current_device();
  const std::scoped_lock lock(mutex);
  cudaMemPool_t& pool = pools[device];
  if (pool != nullptr) return pool;

  const BesideCapture beside_capture;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device;
  check(cudaMemPoolCreate(&pool, &properties), "cudaMemPoolCreate");
  std::uint64_t keep_all = std::numeric_limits<std::uint64_t>::max();
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all),
        "cudaMemPoolSetAttribute");
  return pool;
}

inline std::size_t free_memory() {
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  check(cudaMemGetInfo(&free_bytes, &total_bytes), "cudaMemGetInfo");
  return free_bytes;
}

inline void trim(cudaMemPool_t pool, cudaStream_t stream) {
  // A release counts only once the host has seen it finish.
  check(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
  check(cudaMemPoolTrimTo(pool, 0), "cudaMemPoolTrimTo");
}

[[noreturn]] inline void fail_out_of_memory(std::size_t bytes) {
  throw Error(Error::Kind::device, "out of device memory: " + std::to_string(bytes) +
                                       " bytes are wanted, and " + std::to_string(free_memory()) +
                                       " are free");
}

/// Release it with cudaFreeAsync. In a capture, it belongs to the graph.
inline void* allocate_scratch(std::size_t bytes, cudaStream_t stream) {
  bytes = std::max<std::size_t>(bytes, 1);
  void* memory = nullptr;
  if (is_capturing(stream)) {
    check(cudaMallocAsync(&memory, bytes, stream), "cudaMallocAsync");
    return memory;
  }
  const cudaMemPool_t pool = scratch_pool();
  // A pool that cannot meet a request first takes all that it can get, and starves other
  // processes meanwhile. Looking costs a driver call, so only large requests do.
  constexpr std::size_t kLargeRequest = std::size_t{1} << 30;
  if (bytes > kLargeRequest && bytes > free_memory()) {
    trim(pool, stream);
    if (bytes > free_memory()) fail_out_of_memory(bytes);
  }
  const cudaError_t status = cudaMallocFromPoolAsync(&memory, bytes, pool, stream);
  if (status == cudaErrorMemoryAllocation) {
    forgive(status);
    trim(pool, stream);
    fail_out_of_memory(bytes);
  }
  check(status, "cudaMallocFromPoolAsync");
  return memory;
}

}  // namespace heddle::cudart
