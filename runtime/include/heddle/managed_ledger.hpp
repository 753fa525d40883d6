// The driver grants more managed memory than the card holds, and then pages it in and out. Heddle
// refuses such a request first. Generated launchers include this, so it is C++17 and needs no
// library.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <mutex>
#include <string>

#include "heddle/error.hpp"

namespace heddle {

/// The live managed memory of one device. It is thread-safe.
class ManagedLedger {
 public:
  /// The one that all of the process shares for a GPU. It outlives every static object.
  static ManagedLedger& of_gpu(int ordinal) {
    static std::mutex mutex;
    static auto* const ledgers = new std::map<int, ManagedLedger>();
    const std::scoped_lock lock(mutex);
    return (*ledgers)[ordinal];
  }

  bool has_room(std::size_t bytes, std::size_t free_bytes) const {
    const std::scoped_lock lock(mutex_);
    return fits(bytes, free_bytes);
  }

  /// Calls `allocate(bytes)`, never for no bytes, unless the total would pass `free_bytes`.
  template <class Allocate>
  void* admit(std::size_t bytes, std::size_t free_bytes, const Allocate& allocate) {
    const std::scoped_lock lock(mutex_);
    if (!fits(bytes, free_bytes)) {
      throw Error(Error::Kind::program, "too much managed memory: " + std::to_string(bytes) +
                                            " bytes are wanted and " + std::to_string(live_bytes_) +
                                            " are in use, but the device has " +
                                            std::to_string(free_bytes) + " free");
    }
    void* memory = allocate(std::max<std::size_t>(bytes, 1));
    sizes_[memory] = bytes;
    live_bytes_ += bytes;
    return memory;
  }

  /// Comes before the memory is freed, after which another thread may be given its address.
  /// Returns whether it was live.
  bool forget(void* memory) noexcept {
    const std::scoped_lock lock(mutex_);
    const auto found = sizes_.find(memory);
    if (found == sizes_.end()) return false;
    live_bytes_ -= found->second;
    sizes_.erase(found);
    return true;
  }

 private:
  bool fits(std::size_t bytes, std::size_t free_bytes) const {
    return bytes <= free_bytes && live_bytes_ <= free_bytes - bytes;
  }

  mutable std::mutex mutex_;
  std::map<void*, std::size_t> sizes_;
  std::size_t live_bytes_ = 0;
};

}  // namespace heddle
