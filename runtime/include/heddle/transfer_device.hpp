// The part of a device that moves data. Built executables have it without the rest.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace heddle {

/// A `cudaStream_t`. Null is the default stream.
using Stream = void*;

/// A point in a stream's work.
class Event {
 public:
  virtual ~Event() = default;
  virtual void record(Stream stream) = 0;
  /// Returns at once if it was never recorded.
  virtual void wait() = 0;
  /// Waits for this event. Both must be timed and recorded, and `start` must have happened.
  virtual double milliseconds_since(const Event& start) = 0;
};

/// Memory, streams and copies. Every failure is an Error, and every member is thread-safe.
class TransferDevice {
 public:
  virtual ~TransferDevice() = default;

  /// Stream-ordered, from a pool, aligned to 256 bytes, and never null, even for no bytes.
  virtual void* allocate(std::size_t bytes, Stream stream) = 0;
  virtual void release(void* memory, Stream stream) noexcept = 0;

  /// Page-locked host memory.
  virtual void* allocate_pinned(std::size_t bytes) = 0;
  virtual void release_pinned(void* memory) noexcept = 0;

  /// `from` may be reused once this returns.
  virtual void upload(void* to, const void* from, std::size_t bytes, Stream stream) = 0;
  /// Returns when the data is in `to`.
  virtual void download(void* to, const void* from, std::size_t bytes, Stream stream) = 0;
  /// These two take pinned host memory, and return at once.
  virtual void start_upload(void* to, const void* from, std::size_t bytes, Stream stream) = 0;
  virtual void start_download(void* to, const void* from, std::size_t bytes, Stream stream) = 0;
  /// Whether this is ordinary host memory, neither pinned nor managed.
  virtual bool is_pageable(const void* memory) = 0;

  /// Waits for the stream, and flushes what its kernels printed.
  virtual void wait(Stream stream) = 0;

  /// One that does not wait for the default stream.
  virtual Stream create_stream() = 0;
  virtual void destroy_stream(Stream stream) noexcept = 0;
  virtual std::unique_ptr<Event> create_event(bool is_timed) = 0;
};

using OwnedMemory = std::unique_ptr<void, std::function<void(void*)>>;

/// Device memory that is released in the stream's order.
inline OwnedMemory allocate_scratch(TransferDevice& device, std::size_t bytes, Stream stream) {
  return {device.allocate(bytes, stream),
          [&device, stream](void* memory) { device.release(memory, stream); }};
}

}  // namespace heddle
