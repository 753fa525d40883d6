// How the faults that kernels find reach the caller of a generated launcher.
#pragma once

#include <cuda_runtime.h>

#include <locale>
#include <map>
#include <mutex>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "heddle/device/fault_record.cuh"
#include "heddle/launcher_calls.hpp"

namespace heddle {

template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  std::ostringstream message;
  message.imbue(std::locale::classic());
  (message << ... << parts);
  throw SourceError(message.str());
}

/// The parts of each site's message. The fault's numbers go between them.
using FaultMessages = std::vector<std::vector<const char*>>;

inline void throw_if_found(const Fault& fault, const FaultMessages& messages) {
  if (fault.site == 0) return;
  const std::vector<const char*>& parts = messages[fault.site - 1];
  if (parts.size() == 1) fail(parts[0]);
  if (parts.size() == 2) fail(parts[0], fault.index, parts[1]);
  fail(parts[0], fault.index, parts[1], fault.extent, parts[2]);
}

namespace cudart {

/// The records that graphs report to: one for each launcher on each device. They are never freed,
/// since a graph may run at any time.
class GraphFaults {
 public:
  static GraphFaults& instance() {
    static GraphFaults faults;
    return faults;
  }

  Fault* record_for(const FaultMessages& messages) {
    const std::scoped_lock lock(mutex_);
    std::map<FaultMessages, Fault*>& records = records_[current_device()];
    const auto found = records.find(messages);
    if (found != records.end()) return found->second;
    return records.emplace(messages, new_record()).first->second;
  }

  void report(cudaStream_t stream) {
    check(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
    const std::scoped_lock lock(mutex_);
    for (const auto& [messages, record] : records_[current_device()]) {
      Fault fault{};
      check(cudaMemcpyAsync(&fault, record, sizeof fault, cudaMemcpyDefault, stream),
            "cudaMemcpyAsync");
      check(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
      if (fault.site != 0) check(clear(record, stream), "clearing a fault");
      throw_if_found(fault, messages);
    }
  }

 private:
  static cudaError_t clear(Fault* record, cudaStream_t stream) {
    const cudaError_t status = cudaMemsetAsync(record, 0, sizeof(Fault), stream);
    return status != cudaSuccess ? status : cudaStreamSynchronize(stream);
  }

  /// Cleared now, on a stream of its own, so that a later run of the graph cannot wipe out a fault.
  static Fault* new_record() {
    const BesideCapture beside_capture;
    void* record = nullptr;
    check(cudaMalloc(&record, sizeof(Fault)), "cudaMalloc");
    cudaStream_t own = nullptr;
    check(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
    const cudaError_t status = clear(static_cast<Fault*>(record), own);
    forgive(cudaStreamDestroy(own));
    check(status, "clearing a fault");
    return static_cast<Fault*>(record);
  }

  std::mutex mutex_;
  std::map<int, std::map<FaultMessages, Fault*>> records_;
};

}  // namespace cudart

/// Waits for the stream, and throws a fault that a captured call found when its graph ran.
inline void check_graphs(cudaStream_t stream) { cudart::GraphFaults::instance().report(stream); }

}  // namespace heddle
