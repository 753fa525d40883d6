#include "allocator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "context.hpp"
#include "heddle/error.hpp"

namespace heddle::cuda {
namespace {

/// Null if the device has no pools.
CUmemoryPool create_pool(CUdevice device) {
  if (device_attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) == 0) return nullptr;

  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.handleTypes = CU_MEM_HANDLE_TYPE_NONE;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = device;
  CUmemoryPool pool = nullptr;
  driver().create_pool(&pool, &properties);

  // By default a pool gives its memory back at each wait, and the next call maps it again.
  cuuint64_t keep_all = std::numeric_limits<cuuint64_t>::max();
  const CUresult result =
      driver().set_pool_attribute.attempt(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_all);
  if (result != CUDA_SUCCESS) driver().destroy_pool.attempt(pool);
  driver().set_pool_attribute.check(result);
  return pool;
}

std::size_t free_memory() {
  std::size_t free = 0;
  std::size_t total = 0;
  driver().memory_info(&free, &total);
  return free;
}

[[noreturn]] void throw_out_of_memory(std::size_t wanted) {
  std::size_t free = 0;
  std::size_t total = 0;
  driver().memory_info(&free, &total);
  throw Error(Error::Kind::device,
              fmt::format("out of device memory: {} bytes are wanted, and {} of {} are free",
                          wanted, free, total));
}

}  // namespace

Allocator::Allocator(CUdevice device, CUcontext context)
    : context_(context), managed_(ManagedLedger::of_gpu(device)) {
  const ContextScope scope(context_);
  driver().device_memory(&device_bytes_, device);
  pool_ = create_pool(device);
}

Allocator::~Allocator() {
  const ContextScope scope(context_, std::nothrow);
  // The driver keeps a destroyed pool's memory until its pending work is done.
  if (pool_ != nullptr) driver().destroy_pool.attempt(pool_);
}

void* Allocator::allocate(std::size_t bytes, CUstream stream) const {
  const ContextScope scope(context_);
  // A pool that cannot meet a request first takes all that it can get, and starves other
  // processes meanwhile. Looking costs a driver call, so only large requests do.
  constexpr std::size_t kLargeRequest = std::size_t{1} << 30;
  if (bytes > kLargeRequest && bytes > free_memory()) {
    trim(stream);
    if (bytes > free_memory()) throw_out_of_memory(bytes);
  }
  if (void* memory = try_allocate(bytes, stream)) return memory;
  trim(stream);
  if (void* memory = try_allocate(bytes, stream)) return memory;
  trim(stream);  // A failed attempt can leave the pool holding all that it could get.
  throw_out_of_memory(bytes);
}

void Allocator::release(void* memory, CUstream stream) const noexcept {
  if (memory == nullptr) return;
  // These calls fail only once the context is lost, which the next checked call reports.
  const ContextScope scope(context_, std::nothrow);
  if (pool_ != nullptr) {
    driver().release_to_pool.attempt(as_address(memory), stream);
  } else {
    driver().wait_for_stream.attempt(stream);
    driver().release.attempt(as_address(memory));
  }
}

void* Allocator::allocate_managed(std::size_t bytes, CUstream stream) const {
  const ContextScope scope(context_);
  refuse_capture(stream, "managed");
  if (!managed_.has_room(bytes, free_memory())) trim(stream);
  return managed_.admit(bytes, free_memory(), [](std::size_t admitted) {
    CUdeviceptr address = 0;
    driver().allocate_managed(&address, admitted, CU_MEM_ATTACH_GLOBAL);
    return reinterpret_cast<void*>(address);
  });
}

void Allocator::release_managed(void* memory, CUstream stream) const noexcept {
  if (!managed_.forget(memory)) return;
  const ContextScope scope(context_, std::nothrow);
  driver().wait_for_stream.attempt(stream);
  driver().release.attempt(as_address(memory));
}

void* Allocator::try_allocate(std::size_t bytes, CUstream stream) const {
  if (bytes > device_bytes_) return nullptr;
  bytes = std::max<std::size_t>(bytes, 1);

  CUdeviceptr address = 0;
  if (pool_ != nullptr) {
    const CUresult result = driver().allocate_from_pool.attempt(&address, bytes, pool_, stream);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
    driver().allocate_from_pool.check(result);
  } else {
    refuse_capture(stream, "scratch");
    const CUresult result = driver().allocate.attempt(&address, bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
    driver().allocate.check(result);
  }
  return reinterpret_cast<void*>(address);
}

void Allocator::trim(CUstream stream) const {
  if (pool_ == nullptr || is_being_captured(stream)) return;
  driver().wait_for_stream(stream);  // A release counts only once the host has seen it finish.
  driver().trim_pool(pool_, 0);
}

}  // namespace heddle::cuda
