#include "mock_cuda_runtime.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

struct CUstream_st {
  std::vector<std::function<void()>> work;
  std::size_t done = 0;

  void advance_to(std::size_t end) {
    while (done < std::min(end, work.size())) std::exchange(work[done++], nullptr)();
  }
};

struct CUevent_st {
  CUstream_st* stream = nullptr;
  std::size_t position = 0;
};

namespace {

/// The length of each allocation, by its address.
using Allocations = std::map<const char*, std::size_t, std::greater<>>;

std::mutex mutex;
heddle::test::MockGpu gpu;
CUstream_st default_stream;
Allocations device_memory;
Allocations pinned_memory;
thread_local cudaError_t last_error = cudaSuccess;

CUstream_st& queue_of(cudaStream_t stream) { return stream != nullptr ? *stream : default_stream; }

void finish(cudaStream_t stream) {
  queue_of(stream).advance_to(std::numeric_limits<std::size_t>::max());
}

bool holds(const Allocations& allocations, const void* memory, std::size_t bytes = 1) {
  const auto* start = static_cast<const char*>(memory);
  const auto found = allocations.lower_bound(start);
  return found != allocations.end() && start + bytes <= found->first + found->second;
}

/// Its pages cost the host nothing until they are touched.
void* allocate_in(Allocations& allocations, std::size_t bytes) {
  void* memory = std::malloc(bytes);
  allocations[static_cast<char*>(memory)] = bytes;
  ++gpu.live_objects;
  return memory;
}

std::size_t forget(Allocations& allocations, void* memory) {
  --gpu.live_objects;
  return allocations.extract(static_cast<char*>(memory)).mapped();
}

cudaError_t fail(cudaError_t error) { return last_error = error; }

template <class Action>
cudaError_t locked(const Action& action) {
  const std::scoped_lock lock(mutex);
  action();
  return cudaSuccess;
}

}  // namespace

heddle::test::MockGpu& heddle::test::mock_gpu() { return gpu; }

void heddle::test::launch_on_mock(void* stream, std::function<void()> kernel) {
  locked([&] { queue_of(static_cast<cudaStream_t>(stream)).work.push_back(std::move(kernel)); });
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
const char* cudaGetErrorString(cudaError_t) { return "the mock refuses"; }
const char* cudaGetErrorName(cudaError_t) { return "mock"; }

cudaError_t cudaGetDeviceCount(int* count) {
  return locked([&] { *count = gpu.device_count; });
}

cudaError_t cudaGetDevice(int* device) {
  return locked([&] { *device = 0; });
}

cudaError_t cudaDriverGetVersion(int* version) {
  return locked([&] { *version = CUDART_VERSION; });
}

// Streams and events.

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  *stream = new CUstream_st;
  return locked([] { ++gpu.live_objects; });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  cudaStreamSynchronize(stream);
  delete stream;
  return locked([] { --gpu.live_objects; });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return locked([&] { finish(stream); });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus* status) {
  return locked([&] { *status = cudaStreamCaptureStatusNone; });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode*) { return cudaSuccess; }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  *event = new CUevent_st;
  return locked([] { ++gpu.live_objects; });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return locked([] { --gpu.live_objects; });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return locked([&] { *event = {&queue_of(stream), queue_of(stream).work.size()}; });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return locked([&] { queue_of(event->stream).advance_to(event->position); });
}

cudaError_t cudaEventElapsedTime(float*, cudaEvent_t, cudaEvent_t) {
  return fail(cudaErrorNotSupported);
}

// Memory.

cudaError_t cudaMemGetInfo(std::size_t* free_bytes, std::size_t* total_bytes) {
  return locked([&] {
    ++gpu.memory_queries;
    *free_bytes = gpu.free_bytes;
    *total_bytes = gpu.free_bytes + gpu.pooled_bytes + gpu.used_bytes;
  });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps*) {
  return locked([&] { *pool = reinterpret_cast<cudaMemPool_t>(&gpu); });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return cudaSuccess; }

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t, std::size_t) {
  return locked([] {
    ++gpu.trims;
    gpu.free_bytes += std::exchange(gpu.pooled_bytes, 0);
  });
}

cudaError_t cudaMallocFromPoolAsync(void** memory, std::size_t bytes, cudaMemPool_t, cudaStream_t) {
  const std::scoped_lock lock(mutex);
  ++gpu.pool_requests;
  // As a real pool does, it takes what it can get even if that will not do.
  const std::size_t growth = std::min(bytes - std::min(bytes, gpu.pooled_bytes), gpu.free_bytes);
  gpu.free_bytes -= growth;
  gpu.pooled_bytes += growth;
  if (bytes > gpu.pooled_bytes) return fail(cudaErrorMemoryAllocation);
  gpu.pooled_bytes -= bytes;
  gpu.used_bytes += bytes;
  *memory = allocate_in(device_memory, bytes);
  return cudaSuccess;
}

cudaError_t cudaMallocAsync(void**, std::size_t, cudaStream_t) {
  return fail(cudaErrorNotSupported);
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  heddle::test::launch_on_mock(stream, [memory] {
    const std::size_t bytes = forget(device_memory, memory);
    gpu.used_bytes -= bytes;
    gpu.pooled_bytes += bytes;
    std::free(memory);
  });
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned) {
  return locked([&] { *memory = allocate_in(pinned_memory, bytes); });
}

cudaError_t cudaFreeHost(void* memory) {
  return locked([&] {
    forget(pinned_memory, memory);
    std::free(memory);
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* memory) {
  if (memory == nullptr) return fail(cudaErrorInvalidValue);
  return locked([&] {
    attributes->type = cudaMemoryTypeUnregistered;
    if (holds(pinned_memory, memory)) attributes->type = cudaMemoryTypeHost;
    if (holds(device_memory, memory)) attributes->type = cudaMemoryTypeDevice;
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind,
                            cudaStream_t stream) {
  const std::scoped_lock lock(mutex);
  if (!holds(device_memory, to, bytes) && !holds(device_memory, from, bytes))
    return fail(cudaErrorInvalidValue);
  const bool is_pinned = holds(pinned_memory, to, bytes) || holds(pinned_memory, from, bytes);
  (is_pinned ? gpu.pinned_bytes_copied : gpu.pageable_bytes_copied) += bytes;
  queue_of(stream).work.emplace_back([=] { std::memcpy(to, from, bytes); });
  return cudaSuccess;
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
