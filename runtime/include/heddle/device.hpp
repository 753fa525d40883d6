#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "heddle/device_limits.hpp"

namespace heddle {

/// A `cudaStream_t`. Null is the default stream.
using Stream = void*;

struct LaunchShape {
  std::uint32_t grid[3] = {1, 1, 1};
  std::uint32_t block[3] = {1, 1, 1};
  std::uint32_t shared_bytes = 0;  ///< Dynamic shared memory. Past 48 KiB, the device opts in.
};

/// What the device's compiler made of a kernel.
struct KernelResources {
  int registers = 0;
  int static_shared_bytes = 0;
  int local_bytes = 0;
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  /// `arguments` points at each of the kernel's arguments in turn.
  virtual void launch(const LaunchShape& shape, void** arguments, Stream stream) = 0;
  virtual KernelResources resources() const = 0;
};

class Module {
 public:
  virtual ~Module() = default;
  /// The `extern "C"` kernel of that name. It lives as long as the module.
  virtual Kernel& kernel(const std::string& name) = 0;
};

/// A GPU or the simulator. Every failure is an Error, and every member is thread-safe.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceLimits& limits() const = 0;
  virtual bool is_simulator() const = 0;

  /// `image` is a CUBIN or PTX for a GPU, and a shared object for the simulator.
  virtual std::unique_ptr<Module> load(const std::string& image) = 0;

  /// Stream-ordered, from a pool, aligned to 256 bytes, and never null, even for no bytes.
  virtual void* allocate(std::size_t bytes, Stream stream) = 0;
  virtual void release(void* memory, Stream stream) noexcept = 0;

  /// `from` may be reused once this returns.
  virtual void upload(void* to, const void* from, std::size_t bytes, Stream stream) = 0;
  /// Returns when the data is in `to`.
  virtual void download(void* to, const void* from, std::size_t bytes, Stream stream) = 0;
  /// Device to device: `rows` rows of `row_bytes`, with each side's pitch in bytes.
  virtual void copy(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                    std::size_t row_bytes, std::size_t rows, Stream stream) = 0;
  virtual void zero(void* memory, std::size_t bytes, Stream stream) = 0;

  /// Waits for the stream, and flushes what its kernels printed.
  virtual void wait(Stream stream) = 0;
  /// The device's time, in milliseconds, for the work that `enqueue` puts on the stream.
  virtual double time(const std::function<void()>& enqueue, Stream stream) = 0;
};

/// The GPUs present. Without a driver or a GPU it is empty, and `why_none` says which.
std::vector<DeviceLimits> list_gpus(std::string* why_none = nullptr);
std::unique_ptr<Device> open_gpu(int ordinal);
std::unique_ptr<Device> open_simulator();

}  // namespace heddle
