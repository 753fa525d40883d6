#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace heddle {

/// Throws an Error that says why, if the file cannot be read.
std::ifstream open_input(const std::filesystem::path& path);
std::string read_whole_file(const std::filesystem::path& path);

/// Throws a usage Error if an OutputFile at `path` is bound to fail. Changes nothing.
void check_output_path(const std::filesystem::path& path);

/// A file that appears whole, at commit(), or not at all, even if the process is killed.
///
/// A symbolic link is followed and kept. A pipe, a device or an open descriptor such as
/// /dev/stdout cannot be replaced, so it is written directly.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  const std::filesystem::path& path() const { return path_; }

  void write(const void* data, std::size_t bytes);
  void write(std::string_view text) { write(text.data(), text.size()); }
  /// Puts the data on the disk, so that commit() no longer depends on free space.
  void finish();
  void commit();

 private:
  void open_temporary();
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path target_;  ///< `path_` with its links followed. Empty when writing directly.
  std::filesystem::path temporary_;  ///< Its hidden name, while it has one.
  int descriptor_ = -1;
};

}  // namespace heddle
