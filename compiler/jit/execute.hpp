#pragma once

#include <vector>

#include "heddle/device.hpp"
#include "heddle/device/fault_record.cuh"
#include "jit/compiled_program.hpp"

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
};

/// Performs the program's host steps. It waits for the device only where they say so, and throws
/// the faults that it has seen by then.
void execute(const CompiledProgram& program, Module& module, Device& device,
             const DeviceArguments& arguments);

/// Waits for the stream, and throws if a kernel has found a fault.
void check_for_fault(const CompiledProgram& program, Device& device,
                     const DeviceArguments& arguments);

}  // namespace heddle
