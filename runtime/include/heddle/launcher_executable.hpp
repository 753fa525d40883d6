// The GPU of an executable from `heddle build`, on the CUDA runtime API.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>

#include "heddle/executable.hpp"
#include "heddle/launcher_calls.hpp"
#include "heddle/launcher_managed.hpp"
#include "heddle/launcher_memory.hpp"
#include "heddle/transfer_device.hpp"

namespace heddle::cudart {

class RuntimeEvent final : public Event {
 public:
  explicit RuntimeEvent(bool is_timed) {
    check(cudaEventCreateWithFlags(&event_, is_timed ? cudaEventDefault : cudaEventDisableTiming),
          "cudaEventCreateWithFlags");
  }

  ~RuntimeEvent() override { forgive(cudaEventDestroy(event_)); }

  RuntimeEvent(const RuntimeEvent&) = delete;
  RuntimeEvent& operator=(const RuntimeEvent&) = delete;

  void record(Stream stream) override {
    check(cudaEventRecord(event_, as_stream(stream)), "cudaEventRecord");
  }

  void wait() override { check(cudaEventSynchronize(event_), "cudaEventSynchronize"); }

  double milliseconds_since(const Event& start) override {
    wait();
    float milliseconds = 0;
    const cudaEvent_t earlier = static_cast<const RuntimeEvent&>(start).event_;
    check(cudaEventElapsedTime(&milliseconds, earlier, event_), "cudaEventElapsedTime");
    return milliseconds;
  }

 private:
  cudaEvent_t event_ = nullptr;
};

/// The first visible GPU, which is the current one of every thread that chooses no other.
class RuntimeDevice final : public TransferDevice {
 public:
  RuntimeDevice() { require_gpu(); }

  void* allocate(std::size_t bytes, Stream stream) override {
    return cudart::allocate_scratch(bytes, as_stream(stream));
  }

  void release(void* memory, Stream stream) noexcept override {
    forgive(cudaFreeAsync(memory, as_stream(stream)));
  }

  void* allocate_pinned(std::size_t bytes) override { return heddle::allocate_pinned(bytes); }
  void release_pinned(void* memory) noexcept override { heddle::release_pinned(memory); }

  void upload(void* to, const void* from, std::size_t bytes, Stream stream) override {
    start_upload(to, from, bytes, stream);
    wait(stream);
  }

  void download(void* to, const void* from, std::size_t bytes, Stream stream) override {
    start_download(to, from, bytes, stream);
    wait(stream);
  }

  void start_upload(void* to, const void* from, std::size_t bytes, Stream stream) override {
    start_copy(to, from, bytes, stream);
  }

  void start_download(void* to, const void* from, std::size_t bytes, Stream stream) override {
    start_copy(to, from, bytes, stream);
  }

  bool is_pageable(const void* memory) override {
    cudaPointerAttributes attributes{};
    const cudaError_t status = cudaPointerGetAttributes(&attributes, memory);
    forgive(status);  // An empty array may be null, which CUDA need not know.
    return status != cudaSuccess || attributes.type == cudaMemoryTypeUnregistered;
  }

  void wait(Stream stream) override {
    check(cudaStreamSynchronize(as_stream(stream)), "cudaStreamSynchronize");
  }

  Stream create_stream() override {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
    return stream;
  }

  void destroy_stream(Stream stream) noexcept override {
    forgive(cudaStreamDestroy(as_stream(stream)));
  }

  std::unique_ptr<Event> create_event(bool is_timed) override {
    return std::make_unique<RuntimeEvent>(is_timed);
  }

 private:
  static void start_copy(void* to, const void* from, std::size_t bytes, Stream stream) {
    if (bytes == 0) return;
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, as_stream(stream)),
          "cudaMemcpyAsync");
  }
};

inline std::unique_ptr<TransferDevice> open_device() { return std::make_unique<RuntimeDevice>(); }

}  // namespace heddle::cudart
