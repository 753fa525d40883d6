#pragma once

#include <map>
#include <string>
#include <vector>

#include "lower/lowered.hpp"

namespace heddle::emit {

struct Cuda {
  /// Kernels and their launcher. NVRTC and the simulator see only the kernels.
  std::string text;
  std::vector<std::string> kernel_names;  ///< In the order of Lowered::kernels.
  std::map<const lower::Variable*, std::string> constant_names;
};

/// The same input gives the same bytes.
Cuda emit_cuda(const lower::Lowered& lowered, bool has_line_info = false);

}  // namespace heddle::emit
