// An entry is one file: the checksum of the rest, the key, the size of the log, the log, and the
// image. It is written under another name and renamed, so that readers see all of it or none. Its
// modification time is its last use.

#include "toolchain/kernel_cache.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <random>
#include <system_error>
#include <vector>

#include "heddle/error.hpp"
#include "toolchain/files.hpp"

namespace heddle::toolchain {

namespace fs = std::filesystem;

namespace {

/// Only files with this ending are ever evicted. A new entry format needs a new `kFormat`.
constexpr std::string_view kExtension = ".heddle-kernel";
constexpr int kFormat = 1;

constexpr std::size_t kNumberWidth = 16;

std::string encode_number(std::uint64_t number) {
  return fmt::format("{:0{}x}", number, kNumberWidth);
}

std::optional<std::uint64_t> take_number(std::string_view& bytes) {
  if (bytes.size() < kNumberWidth) return std::nullopt;
  std::uint64_t number = 0;
  const char* start = &bytes.front();
  const char* end = start + kNumberWidth;
  if (std::from_chars(start, end, number, 16).ptr != end) return std::nullopt;
  bytes.remove_prefix(kNumberWidth);
  return number;
}

/// FNV-1a. It only has to spread file names and notice damage, as keys are compared whole.
std::uint64_t hash_of(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

std::string encode_key(std::string_view key) {
  return fmt::format("{}{}{}", encode_number(kFormat), encode_number(key.size()), key);
}

std::string encode_entry(std::string_view key, const Compiled& compiled) {
  const std::string body =
      encode_key(key) + encode_number(compiled.log.size()) + compiled.log + compiled.image;
  return encode_number(hash_of(body)) + body;
}

std::optional<Compiled> decode_entry(std::string_view key, std::string_view bytes) {
  const auto checksum = take_number(bytes);
  const std::string encoded_key = encode_key(key);
  if (checksum != hash_of(bytes) || !bytes.starts_with(encoded_key)) return std::nullopt;
  bytes.remove_prefix(encoded_key.size());

  const auto log_size = take_number(bytes);
  if (!log_size || *log_size > bytes.size()) return std::nullopt;
  return Compiled{.image = std::string(bytes.substr(*log_size)),
                  .log = std::string(bytes.substr(0, *log_size))};
}

/// The file system's own stamps are too coarse to order uses that come close together.
void mark_used(const fs::path& path) {
  std::error_code error;
  fs::last_write_time(path, fs::file_time_type::clock::now(), error);
}

struct StoredFile {
  fs::path path;
  std::uintmax_t size;
  std::pair<std::int64_t, std::int64_t> last_use;
};

/// Other processes add and remove files meanwhile.
std::vector<StoredFile> list_stored_files(const fs::path& folder) {
  std::vector<StoredFile> files;
  std::error_code error;
  for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
    struct stat status{};
    if (!at->path().native().ends_with(kExtension) || stat(at->path().c_str(), &status) != 0) {
      continue;
    }
    files.push_back({.path = at->path(),
                     .size = static_cast<std::uintmax_t>(status.st_size),
                     .last_use = {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}});
  }
  return files;
}

}  // namespace

KernelCache KernelCache::from_environment() {
  const fs::path chosen = environment_variable("HEDDLE_CACHE_DIR");
  if (!chosen.empty()) return KernelCache(chosen);
  const fs::path xdg = environment_variable("XDG_CACHE_HOME");
  if (xdg.is_absolute()) return KernelCache(xdg / "heddle");
  const fs::path home = environment_variable("HOME");
  return KernelCache(home.empty() ? fs::path() : home / ".cache" / "heddle");
}

std::optional<Compiled> KernelCache::find(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  const fs::path path = path_of(key);
  std::optional<Compiled> compiled = decode_entry(key, read_file(path).value_or(""));
  if (compiled) mark_used(path);
  return compiled;
}

void KernelCache::store(std::string_view key, const Compiled& compiled) const {
  if (folder_.empty()) return;
  // The draft has an entry's ending, so that one left by a killed process is evicted in time.
  std::random_device random;
  const fs::path draft = folder_ / fmt::format("draft-{:x}{:x}{}", random(), random(), kExtension);
  std::error_code error;
  try {
    write_file(draft, encode_entry(key, compiled));
  } catch (const Error&) {
    fs::remove(draft, error);
    return;
  }
  mark_used(draft);
  fs::rename(draft, path_of(key), error);
  if (error) fs::remove(draft, error);
  evict();
}

Compiled KernelCache::find_or_compile(std::string_view key,
                                      const std::function<Compiled()>& compile) const {
  if (std::optional<Compiled> found = find(key)) return *std::move(found);
  Compiled compiled = compile();
  store(key, compiled);
  return compiled;
}

fs::path KernelCache::path_of(std::string_view key) const {
  return folder_ / encode_number(hash_of(key)).append(kExtension);
}

void KernelCache::evict() const {
  std::vector<StoredFile> files = list_stored_files(folder_);
  std::ranges::sort(files, std::greater(), &StoredFile::last_use);
  std::uintmax_t total = 0;
  std::error_code error;
  for (const StoredFile& file : files) {
    total += file.size;
    if (total > capacity_) fs::remove(file.path, error);
  }
}

}  // namespace heddle::toolchain
