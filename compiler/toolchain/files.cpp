#include "toolchain/files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

#include "heddle/error.hpp"

namespace heddle::toolchain {

namespace fs = std::filesystem;

namespace {

[[noreturn]] void throw_file_error(std::string_view action, const fs::path& path) {
  const std::string cause = std::generic_category().message(errno);
  throw Error(Error::Kind::device, fmt::format("cannot {} '{}': {}", action, path.string(), cause));
}

/// nvcc pastes paths into shell commands, and splits some of them at spaces.
bool is_plain_path(std::string_view path) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+@";
  return std::ranges::all_of(path, [&](unsigned char c) {
    return c >= 0x80 || kPlain.find(static_cast<char>(c)) != std::string_view::npos;
  });
}

fs::path folder_for_temporaries() {
  const std::string chosen = environment_variable("TMPDIR");
  if (chosen.empty()) return "/tmp";
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(chosen, error), error);
  return !error && is_plain_path(real.native()) ? real : "/tmp";
}

}  // namespace

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::optional<std::string> read_file(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return std::nullopt;
  const std::ifstream file(path, std::ios::binary);
  if (!file) return std::nullopt;
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

void write_file(const fs::path& path, std::string_view bytes) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);  // If this fails, so does the write.
  std::ofstream file(path, std::ios::binary);
  file << bytes;
  file.close();
  if (!file) throw_file_error("write", path);
}

std::string file_identity(const fs::path& path) {
  std::error_code error;
  return fmt::format("{} {} {}", fs::canonical(path, error).string(), fs::file_size(path, error),
                     fs::last_write_time(path, error).time_since_epoch().count());
}

TemporaryFolder::TemporaryFolder() {
  const fs::path parent = folder_for_temporaries();
  std::string name = parent / "heddle-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw_file_error("create a temporary folder in", parent);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code error;
  fs::remove_all(path_, error);
}

}  // namespace heddle::toolchain
