#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "toolchain/compiled.hpp"

namespace heddle::offline {

enum class Product : std::uint8_t { static_library, executable };

struct NvccJob {
  std::filesystem::path nvcc;  ///< Searched for if it is empty.
  Product product = Product::static_library;
  std::string name;  ///< An identifier, for the files that nvcc sees.
  std::vector<int> capabilities;
  bool has_line_info = false;
};

/// Compiles a file that needs no include path. Gives the product's bytes, and nvcc's warnings.
toolchain::Compiled run_nvcc(const NvccJob& job, const std::string& source);

/// The flags that choose the images of the fat binary.
std::vector<std::string> architecture_flags(const std::vector<int>& capabilities);

}  // namespace heddle::offline
