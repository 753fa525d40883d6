#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace heddle::toolchain {

/// Compiles CUDA C++ with the host's compiler, through the kernel cache, and returns the bytes of
/// a shared object that the simulator can load. HEDDLE_SIM_CXX names another compiler, and
/// HEDDLE_SIM_FLAGS adds flags. A failure is an Error of kind `device` that holds the compiler's
/// log.
std::string compile_for_simulator(std::string_view source,
                                  const std::vector<std::string>& kernel_names);

}  // namespace heddle::toolchain
