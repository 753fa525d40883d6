#pragma once

#include <map>
#include <string>
#include <string_view>

namespace heddle::toolchain {

/// What the assembler made of a kernel. All but shared memory is per thread.
struct KernelUsage {
  int registers = 0;
  int static_shared_bytes = 0;
  int stack_bytes = 0;  ///< Local arrays and spilled registers.
  int spill_store_bytes = 0;
  int spill_load_bytes = 0;
};

/// The usage of each kernel in CUDA C++ source, by name. It needs no GPU. A capability that NVRTC
/// does not know gets the figures of the newest older one.
std::map<std::string, KernelUsage> kernel_usage(std::string_view source, int capability);

}  // namespace heddle::toolchain
