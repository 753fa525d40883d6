#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>

#include "toolchain/compiled.hpp"

namespace heddle::toolchain {

/// Compiled images on disk, shared by any number of threads and processes without locks.
/// It never fails: a damaged entry is a miss, and what cannot be written is not kept.
class KernelCache {
 public:
  static constexpr std::uintmax_t kDefaultCapacity = std::uintmax_t{256} << 20;

  /// Past `capacity` bytes, the least recently used entries go. With no folder, nothing is kept.
  explicit KernelCache(std::filesystem::path folder, std::uintmax_t capacity = kDefaultCapacity)
      : folder_(std::move(folder)), capacity_(capacity) {}

  /// In HEDDLE_CACHE_DIR, else $XDG_CACHE_HOME/heddle, else ~/.cache/heddle.
  static KernelCache from_environment();

  const std::filesystem::path& folder() const { return folder_; }

  /// `key` holds everything that affects the image. It is stored whole and compared.
  std::optional<Compiled> find(std::string_view key) const;
  void store(std::string_view key, const Compiled& compiled) const;
  Compiled find_or_compile(std::string_view key, const std::function<Compiled()>& compile) const;

 private:
  std::filesystem::path path_of(std::string_view key) const;
  void evict() const;

  std::filesystem::path folder_;
  std::uintmax_t capacity_;
};

}  // namespace heddle::toolchain
