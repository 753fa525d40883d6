#pragma once

#include <string>
#include <string_view>

#include "toolchain/compiled.hpp"

namespace heddle::toolchain {

enum class Output { cubin, ptx };

/// Compiles CUDA C++ with NVRTC, through the kernel cache. `capability` is 90 for sm_90. For one
/// that NVRTC does not know, the image is PTX for the newest older architecture, which the driver
/// can translate. A failure is an Error of kind `device` that holds the compiler's log.
/// With `line_info`, profilers can name the lines of the source, or those that its `#line`s give.
Compiled compile_for_gpu(std::string_view source, int capability, Output output,
                         bool line_info = false);

/// NVRTC's log with the assembler's verbose report on each kernel, through the kernel cache.
std::string assembler_report(std::string_view source, int capability);

}  // namespace heddle::toolchain
