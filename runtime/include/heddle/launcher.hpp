// What a generated launcher calls, on the CUDA runtime API. Every failure is a heddle::Error.

#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <utility>

#include "heddle/launcher_faults.hpp"
#include "heddle/launcher_loops.hpp"
#include "heddle/launcher_managed.hpp"
#include "heddle/launcher_memory.hpp"
#include "heddle/workspace.hpp"

namespace heddle {

inline void check_size(const char* name, long long size) {
  if (size >= 0 && size <= (1LL << 48)) return;
  throw Error(Error::Kind::program, "the size '" + std::string(name) +
                                        "' must be from 0 to 2^48, not " + std::to_string(size));
}

inline void check_launch() {
  cudart::check(cudaGetLastError(), "a kernel's launch, or an earlier CUDA call in this thread,");
}

inline unsigned blocks_along_x(long long count, long long tile) {
  const long long blocks = (count + tile - 1) / tile;
  if (blocks > 2147483647)
    throw Error(Error::Kind::program, "a launch needs more than 2^31 - 1 blocks");
  return static_cast<unsigned>(blocks);
}

/// The kernel strides over the tiles that are past the grid's limit.
inline unsigned blocks_along_yz(long long count, long long tile) {
  return static_cast<unsigned>(std::min((count + tile - 1) / tile, 65535LL));
}

template <class Kernel>
void allow_shared_memory(Kernel* kernel, int bytes) {
  cudart::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
                "cudaFuncSetAttribute");
}

namespace cudart {

class Memory : public StreamMemory {
 public:
  explicit Memory(cudaStream_t stream) : stream_(stream) {}

  void* allocate(std::size_t bytes, bool is_managed) final {
    if (is_managed) return prefetched(allocate_managed(bytes, stream_), bytes);
    return allocate_scratch(bytes, stream_);
  }

  void release(void* memory, bool is_managed) noexcept final {
    is_managed ? release_managed(memory, stream_) : forgive(cudaFreeAsync(memory, stream_));
  }

  void copy(void* to, const void* from, std::size_t bytes) final {
    if (queue_) queue_->flush();
    if (bytes > 0)
      check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_), "cudaMemcpyAsync");
  }

  void download(void* to, const void* from, std::size_t bytes) final {
    copy(to, from, bytes);
    check(cudaStreamSynchronize(stream_), "cudaStreamSynchronize");
  }

  cudaStream_t stream() const { return stream_; }

  /// Holds the launches of a loop back, until a copy needs them or they make a graph.
  LaunchQueue<StreamSender>& queue() {
    if (!queue_) queue_.emplace(StreamSender(stream_), loop_graphs());
    return *queue_;
  }

 private:
  void* prefetched(void* memory, std::size_t bytes) const {
    prefetch(memory, bytes, stream_);
    return memory;
  }

  cudaStream_t stream_;
  std::optional<LaunchQueue<StreamSender>> queue_;
};

}  // namespace cudart

class CudaWorkspace : private cudart::Memory, public Workspace {
 public:
  explicit CudaWorkspace(cudaStream_t stream)
      : cudart::Memory(stream), Workspace(static_cast<StreamMemory&>(*this)) {}

  using cudart::Memory::stream;
  using Workspace::allocate;

  // A loop between these calls replays as a graph if it is long. It launches through `launch`.
  void enter_loop() { queue().enter_loop(); }
  void end_iteration() { queue().end_iteration(); }
  void leave_loop() { queue().leave_loop(); }
  /// Sends the launches that the loop has held back.
  void flush() { queue().flush(); }

  template <class... Parameters, class... Arguments>
  void launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, unsigned shared_bytes,
              Arguments... arguments) {
    queue().add({reinterpret_cast<void*>(kernel),
                 grid,
                 block,
                 shared_bytes,
                 {cudart::bits_of<Parameters>(arguments)...}});
  }
};

/// For a call that must wait for its kernels. `message` names the line that needs their result.
inline void refuse_capture_of_wait(cudaStream_t stream, const char* message) {
  if (cudart::is_capturing(stream)) fail(message);
}

/// The record in which a call's kernels report their first fault.
class Faults {
 public:
  Faults(CudaWorkspace& workspace, FaultMessages messages)
      : workspace_(workspace),
        messages_(std::move(messages)),
        is_captured_(cudart::is_capturing(workspace.stream())) {
    if (is_captured_) {
      record_ = cudart::GraphFaults::instance().record_for(messages_);
      return;
    }
    buffer_ = workspace.allocate<Fault>({});
    record_ = buffer_.data();
    cudart::check(cudaMemsetAsync(record_, 0, sizeof(Fault), workspace.stream()),
                  "cudaMemsetAsync");
  }

  Fault* record() const { return record_; }

  /// Waits for the stream, and throws if a kernel has found a fault. In a capture, that is left to
  /// check_graphs.
  void check() const {
    if (!is_captured_) throw_if_found(workspace_.fetch(record_), messages_);
  }

  /// The same, and reads a scalar in the same wait.
  template <class T>
  T fetch(const T* scalar) const {
    cudart::check(cudaMemcpyAsync(&record_->fetched, scalar, sizeof(T), cudaMemcpyDefault,
                                  workspace_.stream()),
                  "cudaMemcpyAsync");
    const Fault fault = workspace_.fetch(record_);
    throw_if_found(fault, messages_);
    T value{};
    std::memcpy(&value, &fault.fetched, sizeof value);
    return value;
  }

 private:
  CudaWorkspace& workspace_;
  FaultMessages messages_;
  bool is_captured_;
  Buffer<Fault> buffer_;
  Fault* record_ = nullptr;
};

}  // namespace heddle
