// Lets a generated launcher replay its long loops as graphs, on the CUDA runtime API.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "heddle/launch_queue.hpp"
#include "heddle/launcher_calls.hpp"

namespace heddle::cudart {

/// A launch as data.
struct KernelCall {
  void* kernel;
  dim3 grid;
  dim3 block;
  unsigned shared_bytes;
  std::vector<std::uint64_t> arguments;

  bool operator==(const KernelCall& other) const {
    const auto same = [](dim3 a, dim3 b) { return a.x == b.x && a.y == b.y && a.z == b.z; };
    return kernel == other.kernel && same(grid, other.grid) && same(block, other.block) &&
           shared_bytes == other.shared_bytes && arguments == other.arguments;
  }

  /// It points into the call and into `addresses`.
  cudaKernelNodeParams as_node(std::vector<void*>& addresses) const {
    addresses.clear();
    for (const std::uint64_t& argument : arguments)
      addresses.push_back(const_cast<std::uint64_t*>(&argument));
    return {kernel, grid, block, shared_bytes, addresses.data(), nullptr};
  }
};

template <class Parameter>
std::uint64_t bits_of(Parameter argument) {
  static_assert(sizeof argument <= sizeof(std::uint64_t));
  std::uint64_t bits = 0;
  std::memcpy(&bits, &argument, sizeof argument);
  return bits;
}

/// Launches that run one after another.
class KernelChain {
 public:
  KernelChain() = default;
  KernelChain(const KernelChain&) = delete;
  KernelChain& operator=(const KernelChain&) = delete;

  ~KernelChain() {
    // The driver keeps an instance that is running until it is done.
    if (instance_ != nullptr) forgive(cudaGraphExecDestroy(instance_));
    if (graph_ != nullptr) forgive(cudaGraphDestroy(graph_));
  }

  void build(const std::vector<KernelCall>& calls) {
    const BesideCapture beside_capture;
    check(cudaGraphCreate(&graph_, 0), "cudaGraphCreate");
    for (const KernelCall& call : calls) {
      const cudaKernelNodeParams parameters = call.as_node(addresses_);
      const cudaGraphNode_t* previous = nodes_.empty() ? nullptr : &nodes_.back();
      cudaGraphNode_t node = nullptr;
      check(cudaGraphAddKernelNode(&node, graph_, previous, nodes_.empty() ? 0 : 1, &parameters),
            "cudaGraphAddKernelNode");
      nodes_.push_back(node);
    }
    check(cudaGraphInstantiate(&instance_, graph_, 0), "cudaGraphInstantiate");
  }

  void update(std::size_t at, const KernelCall& call) {
    const cudaKernelNodeParams parameters = call.as_node(addresses_);
    check(cudaGraphExecKernelNodeSetParams(instance_, nodes_[at], &parameters),
          "cudaGraphExecKernelNodeSetParams");
  }

  void launch(cudaStream_t stream) const {
    check(cudaGraphLaunch(instance_, stream), "cudaGraphLaunch");
  }

 private:
  cudaGraph_t graph_ = nullptr;  ///< Kept because an update names its nodes.
  cudaGraphExec_t instance_ = nullptr;
  std::vector<cudaGraphNode_t> nodes_;
  std::vector<void*> addresses_;
};

/// Puts a LaunchQueue's work on a stream.
class StreamSender {
 public:
  using Call = KernelCall;
  using Graph = KernelChain;

  explicit StreamSender(cudaStream_t stream) : stream_(stream) {}

  cudaStream_t stream() const { return stream_; }
  bool is_capturing() const { return cudart::is_capturing(stream_); }

  void launch(const Call& call) const {
    std::vector<void*> addresses;
    void** arguments = call.as_node(addresses).kernelParams;
    check(
        cudaLaunchKernel(call.kernel, call.grid, call.block, arguments, call.shared_bytes, stream_),
        "a kernel's launch");
  }

  static std::unique_ptr<Graph> create_graph(const std::vector<Call>& calls) {
    auto graph = std::make_unique<Graph>();
    graph->build(calls);
    return graph;
  }

  void replay(const Graph& graph, const Call& /*first*/) const { graph.launch(stream_); }

 private:
  cudaStream_t stream_;
};

/// The current device's. They are never destroyed, as the CUDA runtime may shut down first.
inline GraphCache<StreamSender>* loop_graphs() {
  static std::mutex mutex;
  static auto& caches = *new std::map<int, GraphCache<StreamSender>>;
  const int device = current_device();
  const std::scoped_lock lock(mutex);
  return &caches[device];
}

}  // namespace heddle::cudart
