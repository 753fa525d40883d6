#pragma once

#include <memory>
#include <vector>

#include "heddle/device.hpp"
#include "heddle/launch_queue.hpp"

namespace heddle {

/// Puts a LaunchQueue's work on a stream of a Device.
class DeviceSender {
 public:
  using Call = KernelCall;
  using Graph = heddle::Graph;

  DeviceSender(Device& device, Stream stream) : device_(&device), stream_(stream) {}

  Stream stream() const { return stream_; }
  bool is_capturing() const { return device_->is_capturing(stream_); }

  void launch(const Call& call) const {
    const ProfilerRange range(*device_, call.label);
    call.kernel->launch(call.shape, call.addresses(), stream_);
  }

  std::unique_ptr<Graph> create_graph(const std::vector<Call>& calls) const {
    return device_->create_graph(calls);
  }

  void replay(Graph& graph, const Call& first) const {
    const ProfilerRange range(*device_, first.label);
    graph.launch(stream_);
  }

 private:
  Device* device_;
  Stream stream_;
};

}  // namespace heddle
