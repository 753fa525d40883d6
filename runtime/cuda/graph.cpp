#include "graph.hpp"

#include <vector>

#include "context.hpp"
#include "module.hpp"

namespace heddle::cuda {
namespace {

CUDA_KERNEL_NODE_PARAMS_v2 node_of(const KernelCall& call) {
  const LaunchShape& shape = call.shape;
  return {
      .func = prepare_launch(*call.kernel, shape),
      .gridDimX = shape.grid[0],
      .gridDimY = shape.grid[1],
      .gridDimZ = shape.grid[2],
      .blockDimX = shape.block[0],
      .blockDimY = shape.block[1],
      .blockDimZ = shape.block[2],
      .sharedMemBytes = shape.shared_bytes,
      .kernelParams = call.addresses(),
  };
}

class GpuGraph final : public Graph {
 public:
  explicit GpuGraph(CUcontext context) : context_(context) {}

  ~GpuGraph() override {
    const ContextScope scope(context_, std::nothrow);
    // The driver keeps an instance that is running until it is done.
    if (instance_ != nullptr) driver().destroy_graph_instance.attempt(instance_);
    if (graph_ != nullptr) driver().destroy_graph.attempt(graph_);
  }

  GpuGraph(const GpuGraph&) = delete;
  GpuGraph& operator=(const GpuGraph&) = delete;

  void build(std::span<const KernelCall> calls) {
    const ContextScope scope(context_);
    const RelaxedCapture relaxed;
    driver().create_graph(&graph_, 0);
    for (const KernelCall& call : calls) {
      const CUDA_KERNEL_NODE_PARAMS_v2 parameters = node_of(call);
      const CUgraphNode* previous = nodes_.empty() ? nullptr : &nodes_.back();
      CUgraphNode node = nullptr;
      driver().add_kernel_node(&node, graph_, previous, previous != nullptr ? 1 : 0, &parameters);
      nodes_.push_back(node);
    }
    driver().instantiate_graph(&instance_, graph_, 0);
  }

  void update(std::size_t at, const KernelCall& call) override {
    const ContextScope scope(context_);
    const CUDA_KERNEL_NODE_PARAMS_v2 parameters = node_of(call);
    driver().update_kernel_node(instance_, nodes_[at], &parameters);
  }

  void launch(Stream stream) override {
    const ContextScope scope(context_);
    driver().launch_graph(instance_, as_stream(stream));
  }

 private:
  CUcontext context_;
  CUgraph graph_ = nullptr;  ///< Kept because an update names its nodes.
  CUgraphExec instance_ = nullptr;
  std::vector<CUgraphNode> nodes_;
};

}  // namespace

std::unique_ptr<Graph> make_graph(CUcontext context, std::span<const KernelCall> calls) {
  auto graph = std::make_unique<GpuGraph>(context);
  graph->build(calls);
  return graph;
}

}  // namespace heddle::cuda
