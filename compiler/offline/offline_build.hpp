#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "jit/program.hpp"
#include "offline/nvcc.hpp"
#include "offline/variants.hpp"

namespace heddle {

struct OfflineOptions {
  offline::Product product = offline::Product::executable;
  std::string name;                   ///< Of a library's functions. By default, the entry point's.
  std::vector<DeviceLimits> targets;  ///< At least one.
  offline::FixedSizes sizes;
  bool line_info = false;
  std::filesystem::path nvcc;  ///< Searched for if it is empty.
};

/// A program as a file for nvcc, which needs nothing of Heddle when it runs.
class OfflineBuild {
 public:
  OfflineBuild(const Program& program, const OfflineOptions& options);

  /// Empty for an executable.
  const std::string& header() const { return header_; }
  const std::string& source() const { return source_; }

  /// The bytes of the executable or static library, and nvcc's warnings.
  toolchain::Compiled compile() const { return offline::run_nvcc(job_, source_); }

 private:
  offline::NvccJob job_;
  std::string header_;
  std::string source_;
};

}  // namespace heddle
