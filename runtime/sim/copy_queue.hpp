#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

namespace heddle::sim {

/// One thread's asynchronous copies. Each spoils its target as early as a GPU might, and lands as
/// late.
class CopyQueue {
 public:
  /// Takes back what was just copied to `target`, at most 16 bytes, and leaves garbage there.
  void delay(std::span<std::byte> target);
  void commit() { ++committed_groups_; }
  /// Lands all committed groups but the latest `pending`.
  void wait(std::size_t pending);

 private:
  struct Copy {
    std::span<std::byte> target;
    std::size_t group;
    std::array<std::byte, 16> data;
  };

  std::vector<Copy> copies_;  ///< The oldest is first.
  std::size_t committed_groups_ = 0;
};

}  // namespace heddle::sim
