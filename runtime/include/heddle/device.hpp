#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "heddle/device_limits.hpp"
#include "heddle/texture.hpp"
#include "heddle/transfer_device.hpp"

namespace heddle {

struct LaunchShape {
  std::uint32_t grid[3] = {1, 1, 1};
  std::uint32_t block[3] = {1, 1, 1};
  std::uint32_t shared_bytes = 0;  ///< Dynamic shared memory. Past 48 KiB, the device opts in.

  bool operator==(const LaunchShape&) const = default;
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
  /// The driver's count of the blocks that a multiprocessor holds at once; 0 if not even one fits.
  /// The simulator's count knows nothing of registers.
  virtual int resident_blocks(int threads, std::uint32_t dynamic_shared_bytes) = 0;
};

/// A launch as data. No argument is wider than 8 bytes.
struct KernelCall {
  Kernel* kernel = nullptr;
  const char* label = "";  ///< What profilers call it.
  LaunchShape shape;
  std::vector<std::uint64_t> arguments;

  /// The arguments as Kernel::launch takes them. It is valid until this thread next asks.
  void** addresses() const;
  bool operator==(const KernelCall&) const = default;
};

/// Launches that run one after another, and cost the host about as much as one. Only one thread
/// may use it at a time. It must end before its kernels do, but may end while it runs.
class Graph {
 public:
  virtual ~Graph() = default;
  /// Gives one launch another shape and other arguments, for later runs only.
  virtual void update(std::size_t at, const KernelCall& call) = 0;
  virtual void launch(Stream stream) = 0;
};

/// A `__constant__` variable.
struct ConstantSymbol {
  void* address = nullptr;  ///< On the device. Write to it only under a ConstantLease.
  std::size_t bytes = 0;
};

/// One stream's use of a module's constant memory: fill the symbols and launch their kernels while
/// it lives. The next lease's stream waits for those kernels. It must end on the thread it began
/// on.
class ConstantLease {
 public:
  virtual ~ConstantLease() = default;
  /// Copies to the start of the symbol. More bytes than it holds are an Error of kind `program`.
  virtual void fill(const std::string& name, const void* device_data, std::size_t bytes) = 0;
};

class Module {
 public:
  virtual ~Module() = default;
  /// The `extern "C"` kernel of that name. It lives as long as the module.
  virtual Kernel& kernel(const std::string& name) = 0;

  /// The variable of that name, which is in no namespace and is not `static`.
  virtual ConstantSymbol constant(const std::string& name) = 0;
  /// Waits for any other lease of this module to end, so a thread may hold only one.
  virtual std::unique_ptr<ConstantLease> lease_constants(Stream stream) = 0;
};

/// A GPU or the simulator. Every failure is an Error, and every member is thread-safe.
class Device : public TransferDevice {
 public:
  virtual const DeviceLimits& limits() const = 0;
  virtual bool is_simulator() const = 0;

  /// `image` is a CUBIN or PTX for a GPU, and a shared object for the simulator.
  virtual std::unique_ptr<Module> load(const std::string& image) = 0;

  /// Memory for both the host and the device, which serves wherever device memory does. A request
  /// that would take the live total past the device's free memory is an Error of kind `program`.
  virtual void* allocate_managed(std::size_t bytes, Stream stream) = 0;
  /// Waits for the stream.
  virtual void release_managed(void* memory, Stream stream) noexcept = 0;
  /// Moves managed memory to the device. Does nothing for other memory, or if the device cannot.
  virtual void prefetch(const void* memory, std::size_t bytes, Stream stream) = 0;

  /// A handle for this thread's next launch on the stream, which may take kTexturesPerLaunch of
  /// them. The texture may be a copy, so bind it again once the data has changed.
  virtual std::uint64_t bind_texture(const TextureRequest& request, Stream stream) = 0;
  /// Optional, after the launch: gives up this thread's handles, so that their copies are reused.
  virtual void release_textures(Stream stream) = 0;

  /// Device to device: `rows` rows of `row_bytes`, with each side's pitch in bytes.
  virtual void copy(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                    std::size_t row_bytes, std::size_t rows, Stream stream) = 0;
  virtual void zero(void* memory, std::size_t bytes, Stream stream) = 0;

  /// The device's time, in milliseconds, for the work that `enqueue` puts on the stream.
  virtual double time(const std::function<void()>& enqueue, Stream stream) = 0;

  virtual std::unique_ptr<Graph> create_graph(std::span<const KernelCall> calls) = 0;

  /// Whether the stream's work goes into the caller's CUDA graph. Then nothing may wait for it.
  virtual bool is_capturing(Stream stream) = 0;
  /// Runs `work` on a stream of its own and waits for it, even while this thread captures a graph.
  virtual void outside_capture(const std::function<void(Stream)>& work) = 0;

  /// Name a stretch of this thread's time for profilers. Ranges nest.
  virtual void begin_range(const char* name) = 0;
  virtual void end_range() noexcept = 0;
};

/// A range for the length of a scope.
class ProfilerRange {
 public:
  ProfilerRange(Device& device, const char* name) : device_(device) { device.begin_range(name); }
  ~ProfilerRange() { device_.end_range(); }

  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;

 private:
  Device& device_;
};

/// The GPUs present. Without a driver or a GPU it is empty, and `why_none` says which.
std::vector<DeviceLimits> list_gpus(std::string* why_none = nullptr);
std::unique_ptr<Device> open_gpu(int ordinal);
std::unique_ptr<Device> open_simulator();

}  // namespace heddle
