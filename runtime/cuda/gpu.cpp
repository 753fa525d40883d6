// A real GPU behind the Device interface.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "allocator.hpp"
#include "context.hpp"
#include "driver.hpp"
#include "event.hpp"
#include "graph.hpp"
#include "heddle/device.hpp"
#include "heddle/error.hpp"
#include "module.hpp"
#include "ranges.hpp"
#include "textures.hpp"

namespace heddle::cuda {
namespace {

/// Throws if there is none.
int gpu_count() {
  int count = 0;
  driver().device_count(&count);
  if (count == 0) throw Error(Error::Kind::device, "the CUDA driver sees no GPU");
  return count;
}

CUdevice device_at(int ordinal) {
  const int count = gpu_count();
  if (ordinal < 0 || ordinal >= count) {
    throw Error(
        Error::Kind::device,
        fmt::format("there is no GPU {}: this machine has {}, numbered from 0", ordinal, count));
  }
  CUdevice device = 0;
  driver().device_at(&device, ordinal);
  return device;
}

DeviceLimits limits_of(CUdevice device) {
  std::array<char, 256> name{};
  driver().device_name(name.data(), name.size() - 1, device);
  std::size_t memory = 0;
  driver().device_memory(&memory, device);

  const auto get = [device](CUdevice_attribute which) { return device_attribute(device, which); };
  return {
      .name = name.data(),
      .capability = 10 * get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                    get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
      .multiprocessors = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .warp_size = get(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
      .threads_per_block = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .threads_per_multiprocessor = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
      .blocks_per_multiprocessor = get(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
      .registers_per_multiprocessor = get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
      .shared_per_block = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
      .shared_per_multiprocessor = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
      .shared_reserved_per_block = get(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK),
      .constant_memory = get(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY),
      .l2_cache = get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
      .memory = static_cast<std::int64_t>(memory),
      .textures = texture_limits_of(device),
  };
}

/// 0 for memory that the driver does not know.
unsigned pointer_attribute(const void* memory, CUpointer_attribute attribute) {
  unsigned value = 0;
  void* destination = &value;
  driver().pointer_attributes(1, &attribute, &destination, as_address(memory));
  return value;
}

class Gpu final : public Device {
 public:
  explicit Gpu(CUdevice device)
      : device_(device),
        limits_(limits_of(device)),
        largest_pitch_(device_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_PITCH)),
        shares_page_tables_(
            device_attribute(
                device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES) != 0),
        can_prefetch_(device_attribute(device, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) != 0),
        context_(retain_primary_context(device)),
        allocator_(device, context_),
        texture_backend_(make_texture_backend(context_, *this)),
        textures_(*texture_backend_, limits_.textures) {}

  const DeviceLimits& limits() const override { return limits_; }
  bool is_simulator() const override { return false; }

  std::unique_ptr<Module> load(const std::string& image) override {
    return load_module(context_, image);
  }

  void* allocate(std::size_t bytes, Stream stream) override {
    return allocator_.allocate(bytes, as_stream(stream));
  }

  void release(void* memory, Stream stream) noexcept override {
    allocator_.release(memory, as_stream(stream));
  }

  void* allocate_managed(std::size_t bytes, Stream stream) override {
    return allocator_.allocate_managed(bytes, as_stream(stream));
  }

  void release_managed(void* memory, Stream stream) noexcept override {
    allocator_.release_managed(memory, as_stream(stream));
  }

  void prefetch(const void* memory, std::size_t bytes, Stream stream) override {
    if (bytes == 0 || !can_prefetch_ || is_capturing(stream)) return;
    const ContextScope scope(context_);
    if (pointer_attribute(memory, CU_POINTER_ATTRIBUTE_IS_MANAGED) == 0) return;
    driver().prefetch(as_address(memory), bytes, device_, as_stream(stream));
  }

  void* allocate_pinned(std::size_t bytes) override {
    const ContextScope scope(context_);
    void* memory = nullptr;
    const CUresult result = driver().allocate_pinned.attempt(
        &memory, std::max<std::size_t>(bytes, 1), CU_MEMHOSTALLOC_PORTABLE);
    if (result != CUDA_SUCCESS)
      driver().allocate_pinned.check(result, fmt::format("{} bytes are wanted", bytes));
    return memory;
  }

  void release_pinned(void* memory) noexcept override {
    if (memory == nullptr) return;
    const ContextScope scope(context_, std::nothrow);
    driver().release_pinned.attempt(memory);
  }

  std::uint64_t bind_texture(const TextureRequest& request, Stream stream) override {
    return textures_.bind(request, stream);
  }

  void release_textures(Stream stream) override { textures_.release(stream); }

  void upload(void* to, const void* from, std::size_t bytes, Stream stream) override {
    if (bytes == 0) return;
    const ContextScope scope(context_);
    driver().upload(as_address(to), from, bytes, as_stream(stream));
    // The driver stages ordinary host memory before it returns. Pinned and managed memory it reads
    // later, and so it may any memory where the GPU shares the host's page tables.
    if (shares_page_tables_ || !is_pageable(from)) driver().wait_for_stream(as_stream(stream));
  }

  void download(void* to, const void* from, std::size_t bytes, Stream stream) override {
    if (bytes == 0) return;
    const ContextScope scope(context_);
    driver().download(to, as_address(from), bytes, as_stream(stream));
    driver().wait_for_stream(as_stream(stream));
  }

  void start_upload(void* to, const void* from, std::size_t bytes, Stream stream) override {
    const ContextScope scope(context_);
    driver().upload(as_address(to), from, bytes, as_stream(stream));
  }

  void start_download(void* to, const void* from, std::size_t bytes, Stream stream) override {
    const ContextScope scope(context_);
    driver().download(to, as_address(from), bytes, as_stream(stream));
  }

  bool is_pageable(const void* memory) override {
    const ContextScope scope(context_);
    return pointer_attribute(memory, CU_POINTER_ATTRIBUTE_MEMORY_TYPE) == 0;
  }

  void copy(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
            std::size_t row_bytes, std::size_t rows, Stream stream) override {
    if (row_bytes == 0 || rows == 0) return;
    const ContextScope scope(context_);
    if (rows == 1 || (to_pitch == row_bytes && from_pitch == row_bytes)) {
      driver().copy(as_address(to), as_address(from), rows * row_bytes, as_stream(stream));
      return;
    }
    const CUDA_MEMCPY2D region = {
        .srcMemoryType = CU_MEMORYTYPE_UNIFIED,
        .srcDevice = as_address(from),
        .srcPitch = from_pitch,
        .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
        .dstDevice = as_address(to),
        .dstPitch = to_pitch,
        .WidthInBytes = row_bytes,
        .Height = rows,
    };
    copy_pitched(region, as_stream(stream));
  }

  void zero(void* memory, std::size_t bytes, Stream stream) override {
    if (bytes == 0) return;
    const ContextScope scope(context_);
    driver().fill(as_address(memory), 0, bytes, as_stream(stream));
  }

  void wait(Stream stream) override {
    const ContextScope scope(context_);
    driver().wait_for_stream(as_stream(stream));
    std::fflush(stdout);  // The wait moves what kernels printed only as far as stdio's buffer.
  }

  double time(const std::function<void()>& enqueue, Stream stream) override {
    const ContextScope scope(context_);
    const std::unique_ptr<Event> start = create_event(true);
    const std::unique_ptr<Event> stop = create_event(true);
    start->record(stream);
    enqueue();
    stop->record(stream);
    return stop->milliseconds_since(*start);
  }

  Stream create_stream() override {
    const ContextScope scope(context_);
    CUstream stream = nullptr;
    driver().create_stream(&stream, CU_STREAM_NON_BLOCKING);
    return stream;
  }

  void destroy_stream(Stream stream) noexcept override {
    const ContextScope scope(context_, std::nothrow);
    driver().destroy_stream.attempt(as_stream(stream));
  }

  std::unique_ptr<Event> create_event(bool is_timed) override {
    return make_event(context_, is_timed);
  }

  std::unique_ptr<Graph> create_graph(std::span<const KernelCall> calls) override {
    return make_graph(context_, calls);
  }

  bool is_capturing(Stream stream) override {
    if (stream == nullptr) return false;  // The default stream cannot be captured.
    const ContextScope scope(context_);
    return is_being_captured(stream);
  }

  void outside_capture(const std::function<void(Stream)>& work) override {
    const ContextScope scope(context_);
    const RelaxedCapture relaxed;
    const auto destroy = [this](Stream stream) { destroy_stream(stream); };
    const std::unique_ptr<void, decltype(destroy)> stream(create_stream(), destroy);
    work(stream.get());
    wait(stream.get());
  }

  void begin_range(const char* name) override { push_range(name); }
  void end_range() noexcept override { pop_range(); }

 private:
  /// The 2-D copy has a largest pitch, and is allowed to refuse others. Single rows always work.
  void copy_pitched(const CUDA_MEMCPY2D& region, CUstream stream) const {
    if (std::max(region.srcPitch, region.dstPitch) <= largest_pitch_) {
      const CUresult result = driver().copy_2d.attempt(&region, stream);
      if (result != CUDA_ERROR_INVALID_VALUE) {
        driver().copy_2d.check(result);
        return;
      }
    }
    for (std::size_t row = 0; row < region.Height; ++row) {
      driver().copy(region.dstDevice + row * region.dstPitch,
                    region.srcDevice + row * region.srcPitch, region.WidthInBytes, stream);
    }
  }

  CUdevice device_;
  DeviceLimits limits_;
  std::size_t largest_pitch_;
  bool shares_page_tables_;
  bool can_prefetch_;
  CUcontext context_;
  Allocator allocator_;
  std::unique_ptr<TextureBackend> texture_backend_;
  TextureCache textures_;
};

}  // namespace
}  // namespace heddle::cuda

namespace heddle {

std::vector<DeviceLimits> list_gpus(std::string* why_none) {
  try {
    std::vector<DeviceLimits> gpus(cuda::gpu_count());
    for (int ordinal = 0; ordinal < std::ssize(gpus); ++ordinal) {
      gpus[ordinal] = cuda::limits_of(cuda::device_at(ordinal));
    }
    return gpus;
  } catch (const Error& error) {
    if (why_none != nullptr) *why_none = error.what();
    return {};
  }
}

std::unique_ptr<Device> open_gpu(int ordinal) {
  return std::make_unique<cuda::Gpu>(cuda::device_at(ordinal));
}

}  // namespace heddle
