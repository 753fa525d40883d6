#pragma once

#include <vector>

#include "heddle/device.hpp"
#include "heddle/device/fault_record.cuh"
#include "jit/executable.hpp"

namespace heddle {

/// The arguments of one call, all on the device.
struct DeviceArguments {
  struct Parameter {
    Scalar scalar{};
    const void* array = nullptr;
  };

  Sizes sizes;
  std::vector<Parameter> parameters;
  /// One for each yield of the function: a filtered result also has its count.
  std::vector<void*> results;
  Fault* fault = nullptr;  ///< Zeroed, if the program's kernels can fault.
  Stream stream = nullptr;
  bool replays_loops = true;  ///< Whether long loops may run as graphs.
};

/// Whether every array starts on 16 bytes.
bool are_all_aligned(const DeviceArguments& arguments);

/// Performs the program's host steps. It waits for the device only where they say so, and throws
/// the faults that it has seen by then.
void execute(const Executable& executable, const DeviceArguments& arguments);

/// Waits for the stream, and throws if a kernel has left a fault in the record, which may be null.
void check_for_fault(const Executable& executable, const Fault* record, Stream stream);

}  // namespace heddle
