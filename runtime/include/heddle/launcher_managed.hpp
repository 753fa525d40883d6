// Managed and pinned memory for a generated launcher, on the CUDA runtime API. Each function does
// what Device's member of the same name does, on the current device.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>

#include "heddle/launcher_calls.hpp"
#include "heddle/launcher_memory.hpp"
#include "heddle/managed_ledger.hpp"

namespace heddle {

inline void* allocate_managed(std::size_t bytes, cudaStream_t stream) {
  cudart::refuse_capture(stream, "managed");
  ManagedLedger& ledger = ManagedLedger::of_gpu(cudart::current_device());
  return ledger.admit(bytes, cudart::free_memory(), [](std::size_t admitted) {
    void* memory = nullptr;
    cudart::check(cudaMallocManaged(&memory, admitted), "cudaMallocManaged");
    return memory;
  });
}

inline void release_managed(void* memory, cudaStream_t stream) noexcept {
  int device = 0;
  cudart::forgive(cudaGetDevice(&device));
  if (!ManagedLedger::of_gpu(device).forget(memory)) return;
  cudart::forgive(cudaStreamSynchronize(stream));
  cudart::forgive(cudaFree(memory));
}

inline void prefetch(const void* memory, std::size_t bytes, cudaStream_t stream) {
  if (bytes == 0 || cudart::device_attribute(cudaDevAttrConcurrentManagedAccess) == 0) return;
  cudaPointerAttributes attributes{};
  cudart::check(cudaPointerGetAttributes(&attributes, memory), "cudaPointerGetAttributes");
  if (attributes.type != cudaMemoryTypeManaged) return;
#if CUDART_VERSION >= 13000
  cudaMemLocation device{};
  device.type = cudaMemLocationTypeDevice;
  device.id = cudart::current_device();
  const cudaError_t status = cudaMemPrefetchAsync(memory, bytes, device, 0, stream);
#else
  const cudaError_t status = cudaMemPrefetchAsync(memory, bytes, cudart::current_device(), stream);
#endif
  cudart::check(status, "cudaMemPrefetchAsync");
}

inline void* allocate_pinned(std::size_t bytes) {
  void* memory = nullptr;
  cudart::check(cudaHostAlloc(&memory, std::max<std::size_t>(bytes, 1), cudaHostAllocPortable),
                "cudaHostAlloc");
  return memory;
}

inline void release_pinned(void* memory) noexcept {
  if (memory != nullptr) cudart::forgive(cudaFreeHost(memory));
}

}  // namespace heddle
