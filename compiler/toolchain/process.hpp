#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace heddle::toolchain {

struct ProcessResult {
  bool succeeded = false;
  std::string output;  ///< Standard output and standard error, as they came.
};

/// The executable that `name` means: itself if it has a slash, else the first on the PATH.
std::optional<std::filesystem::path> find_program(const std::string& name);

/// Runs a program, with no shell and no input, and waits for it. `command` starts with the
/// program's path, and `settings`, as NAME=VALUE, win over this process's environment. Throws an
/// Error if it cannot be started.
ProcessResult run_process(std::vector<std::string> command, std::vector<std::string> settings = {});

}  // namespace heddle::toolchain
