// Long host loops replay as graphs. The host still performs every iteration, but only notes its
// launches, and sends them in batches. A batch with the same kernels as an earlier one reuses that
// one's graph, after updating the launches that differ. So nothing has to be proved about buffers
// that swap, or about arguments that follow the loop's index.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "heddle/device.hpp"

namespace heddle {

void launch_now(Device& device, const KernelCall& call, Stream stream);

/// The graphs of one program's recent batches. It is thread-safe.
class GraphCache {
 public:
  /// Building a graph costs more than its launches, so kernels get one when they come again.
  void launch(Device& device, std::span<const KernelCall> batch, Stream stream);

 private:
  struct Entry {
    Stream stream = nullptr;  ///< A graph's runs never overlap, so each stream has its own.
    std::vector<KernelCall> calls;
    std::unique_ptr<Graph> graph;
  };
  using Entries = std::list<Entry>;

  /// Removes the entry for these kernels, if there is one.
  Entries take(std::span<const KernelCall> batch, Stream stream);
  void put_back(Entries taken);

  std::mutex mutex_;
  Entries entries_;  ///< The most recent first.
};

/// The launches of one call. Flush it before any other use of the stream.
class LaunchQueue {
 public:
  /// Without `graphs`, nothing is held back.
  LaunchQueue(Device& device, GraphCache* graphs, Stream stream)
      : device_(device), graphs_(graphs), stream_(stream) {}

  void add(const KernelCall& call);
  void flush();

  void enter_loop() { ++depth_; }
  void end_iteration();
  void leave_loop();

 private:
  Device& device_;
  GraphCache* graphs_;
  Stream stream_;
  int depth_ = 0;
  std::vector<KernelCall> batch_;
  std::size_t iterations_ = 0;  ///< Those that have ended since the batch began.
};

}  // namespace heddle
