// The little that driving a compiler needs from the file system and the environment.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace heddle::toolchain {

/// Empty when the variable is unset.
std::string environment_variable(const char* name);

/// Nothing when it is not a readable, regular file.
std::optional<std::string> read_file(const std::filesystem::path& path);
/// Creates the folders on the way. Throws an Error on failure.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// Text that changes when the file is replaced: its real path, size and modification time.
std::string file_identity(const std::filesystem::path& path);

/// A new folder that only this user can enter. It is removed with all that it holds. It is in
/// TMPDIR, unless a compiler could misread that path; then it is in /tmp.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();

  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace heddle::toolchain
