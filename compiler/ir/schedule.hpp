#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/source.hpp"

// What a schedule asks for. It rides on the IR's values, and only the planner reads it.

namespace heddle::ir {

enum class Space : std::uint8_t {
  global,
  shared,
  constant,
  texture,
  filtered_texture,
  registers,
  inlined,
  // These two say how memory is allocated, and combine with any one of the above.
  managed,
  pinned,
};

enum class LaunchOption : std::uint8_t { block, items, run, grid, flat, steps };

/// What the `math` lines allow.
struct Math {
  bool is_fast = false;
  bool is_tf32 = false;

  Math operator|(const Math& other) const {
    return {is_fast || other.is_fast, is_tf32 || other.is_tf32};
  }
};

/// As a schedule spells it.
std::string_view name_of(Space space);
std::string_view name_of(LaunchOption option);

/// The numbers of one launch option: all by position, from the last axis on, or all by name.
struct LaunchNumbers {
  std::vector<std::int64_t> numbers;
  std::vector<std::string> indices;  ///< Empty if by position.
  Location location;

  bool operator==(const LaunchNumbers& other) const {
    return numbers == other.numbers && indices == other.indices;
  }
};

/// One `place` or `launch` line.
struct Directive {
  std::string subject;
  Location location;
  /// A caller's line wins over its callee's, and the command line's over both.
  int priority = 0;
  std::vector<Space> spaces;
  std::map<LaunchOption, LaunchNumbers> launch;
  /// Set when the planner made this line, not the user: why it did.
  std::string reason;
};
using Directives = std::vector<const Directive*>;

}  // namespace heddle::ir
