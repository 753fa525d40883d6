#include "files/whole_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <functional>
#include <optional>
#include <system_error>
#include <utility>

#include "heddle/error.hpp"

namespace heddle {
namespace {

namespace fs = std::filesystem;

constexpr int kMostLinks = 40;
/// The only way to give a name to a file that has none.
constexpr const char* kOpenFiles = "/proc/self/fd/";

std::string describe(int error_number) { return std::generic_category().message(error_number); }

[[noreturn]] void fail_to_read(const fs::path& path, int error_number) {
  throw Error(Error::Kind::program,
              fmt::format("cannot read '{}': {}", path.string(), describe(error_number)));
}

[[noreturn]] void refuse_output(const fs::path& path, const std::string& why) {
  throw Error(Error::Kind::usage, fmt::format("cannot write '{}': {}", path.string(), why));
}

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

/// The regular file, present or not, that `path` leads to. Nothing if it cannot be replaced.
std::optional<fs::path> replaceable_target(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_other(fs::status(path, ignored))) return std::nullopt;
  fs::path target = path;
  for (int links = 0; fs::is_symlink(target, ignored); ++links) {
    if (links == kMostLinks) refuse_output(path, describe(ELOOP));
    const fs::path folder = fs::canonical(folder_of(target), ignored);
    // A link in /proc stands for an open descriptor, whose holder would never see a new file.
    if (folder.string().starts_with("/proc/")) return std::nullopt;
    target = folder / fs::read_symlink(target, ignored);
  }
  return target;
}

/// Offers hidden names until `create` takes one. Empty if it fails for another reason.
fs::path take_hidden_name(const fs::path& folder, const std::function<bool(const char*)>& create) {
  static std::atomic<unsigned> counter;
  do {
    fs::path name = folder / fmt::format(".heddle-{}-{}.tmp", getpid(), counter++);
    if (create(name.c_str())) return name;
  } while (errno == EEXIST);
  return {};
}

}  // namespace

std::ifstream open_input(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) fail_to_read(path, EISDIR);
  std::ifstream stream(path, std::ios::binary);
  if (!stream) fail_to_read(path, errno);
  return stream;
}

std::string read_whole_file(const fs::path& path) {
  std::ifstream stream = open_input(path);
  std::string contents;
  std::array<char, 65536> piece{};
  while (stream.read(piece.data(), piece.size()).gcount() > 0) {
    contents.append(piece.data(), stream.gcount());
  }
  if (stream.bad()) fail_to_read(path, EIO);
  return contents;
}

void check_output_path(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) refuse_output(path, "it is a folder");
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) refuse_output(path, describe(errno));
  const std::optional<fs::path> target = replaceable_target(path);
  if (!target) return;
  const fs::path folder = folder_of(*target);
  if (!fs::is_directory(folder, ignored)) {
    refuse_output(path, fmt::format("the folder '{}' does not exist", folder.string()));
  }
  if (access(folder.c_str(), W_OK | X_OK) != 0) refuse_output(path, describe(errno));
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  check_output_path(path_);
  if (const std::optional<fs::path> target = replaceable_target(path_)) {
    target_ = *target;
    open_temporary();
  } else {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  }
  if (descriptor_ < 0) fail();
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

/// Where the file system allows it, the file has no name, so a killed process leaves nothing.
void OutputFile::open_temporary() {
  const fs::path folder = folder_of(target_);
  if (access(kOpenFiles, X_OK) == 0) {
    descriptor_ = open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
  }
  if (descriptor_ < 0) {
    temporary_ = take_hidden_name(folder, [&](const char* name) {
      descriptor_ = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      return descriptor_ >= 0;
    });
  }

  struct stat replaced{};
  if (descriptor_ >= 0 && stat(target_.c_str(), &replaced) == 0) {
    fchmod(descriptor_, replaced.st_mode & 0777);
  }
}

void OutputFile::write(const void* data, std::size_t bytes) {
  const char* next = static_cast<const char*>(data);
  while (bytes > 0) {
    const ssize_t written = ::write(descriptor_, next, bytes);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail();
    next += written;
    bytes -= written;
  }
}

void OutputFile::finish() {
  if (descriptor_ < 0) return;
  // EINVAL: this kind of file has nothing to synchronize.
  if (!target_.empty() && fsync(descriptor_) != 0 && errno != EINVAL) fail();
  const bool is_nameless = !target_.empty() && temporary_.empty();
  if (!is_nameless && close(std::exchange(descriptor_, -1)) != 0) fail();
}

void OutputFile::commit() {
  finish();
  if (descriptor_ >= 0) {
    // A link cannot replace a file, so the nameless one takes a hidden name first.
    const std::string file = kOpenFiles + std::to_string(descriptor_);
    temporary_ = take_hidden_name(folder_of(target_), [&](const char* name) {
      return linkat(AT_FDCWD, file.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    });
    if (temporary_.empty() || close(std::exchange(descriptor_, -1)) != 0) fail();
  }
  if (!temporary_.empty() && rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
}

void OutputFile::fail() const {
  const std::string why = describe(errno);
  throw Error(Error::Kind::device, fmt::format("cannot write '{}': {}", path_.string(), why));
}

}  // namespace heddle
