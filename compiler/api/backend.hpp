#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "api/variants.hpp"
#include "heddle/device.hpp"
#include "heddle/device/fault_record.cuh"
#include "heddle/target.hpp"
#include "heddle/transfers.hpp"

namespace heddle::api {

/// Scratch memory for a Fault that is clear.
OwnedMemory allocate_fault_record(Device& device, Stream stream);

/// Where one thread's calls of a variant on a stream leave their first fault.
struct FaultRecord {
  std::shared_ptr<const Variant> variant;
  Stream stream = nullptr;
  std::thread::id thread;
  OwnedMemory memory;

  Fault* fault() const { return static_cast<Fault*>(memory.get()); }
  /// Throws the fault, if the stream's work so far has left one.
  void check() const;
};

/// A target that is open, and the faults of its asynchronous calls that nobody has asked for yet.
class Backend {
 public:
  /// Opens the target on first use. It stays open for the life of the process.
  static Backend& of(Target target);

  explicit Backend(Target target);

  Target target() const { return target_; }
  /// For example "GPU 0".
  std::string name() const;
  /// Null for the interpreter.
  Device* device() const { return device_.get(); }
  /// Not for the interpreter.
  Transfers& transfers() { return *transfers_; }

  /// The record of this thread's earlier unchecked calls, or else a clear one.
  FaultRecord take_record(std::shared_ptr<const Variant> variant, Stream stream);
  /// Keeps the record for the next `check` of its stream.
  void defer(FaultRecord record);
  /// The record for a variant's calls in the caller's graphs. Those may run at any time and on any
  /// stream, so it lasts as long as the variant, and every `check` reads it.
  Fault* record_for_graphs(const std::shared_ptr<const Variant>& variant);
  /// Waits, and throws the first deferred fault. The others are forgotten.
  void check(Stream stream);

 private:
  struct GraphRecord {
    std::weak_ptr<const Variant> variant;
    Fault* fault = nullptr;
  };

  std::vector<FaultRecord> take_deferred(Stream stream);
  void check_graph_records(Stream stream);

  Target target_;
  std::unique_ptr<Device> device_;
  std::unique_ptr<Transfers> transfers_;
  std::mutex mutex_;
  std::vector<FaultRecord> deferred_;
  std::vector<GraphRecord> graph_records_;
};

bool machine_has_gpu();

}  // namespace heddle::api
