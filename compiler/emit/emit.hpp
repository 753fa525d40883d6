#pragma once

#include <map>
#include <string>
#include <string_view>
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

/// One of several plans in a file for nvcc, each in a namespace of its own.
struct Section {
  std::vector<std::string> includes;  ///< Whole lines.
  /// The file must declare these under their hints, and a `constant_bank` if there are any.
  std::vector<lower::Variable> constants;
  std::string text;  ///< The kernels, and their launcher, which is called `launch`.
};

/// The kernels are empty where the preprocessor finds `device_condition` false, if there is one.
Section emit_section(const lower::Lowered& lowered, std::string_view device_condition,
                     bool has_line_info);

}  // namespace heddle::emit
