#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "jit/program.hpp"

namespace heddle::cli {

struct WrittenFile {
  std::filesystem::path path;
  std::string bytes;
};

/// Throws a usage Error if `path` cannot be written, or is a file that the program was read from.
void check_written_path(const std::filesystem::path& path, const Program& program,
                        std::string_view option = "-o");

/// No file is replaced until all of them have been written.
void write_whole(const std::vector<WrittenFile>& files);

/// A rule for Make or Ninja, which says that `target` depends on the program's files.
std::string dependency_rule(const std::filesystem::path& target, const Program& program);

}  // namespace heddle::cli
