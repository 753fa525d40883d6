#include "ir/schedule.hpp"

#include <array>

namespace heddle::ir {

std::string_view name_of(Space space) {
  constexpr std::array<std::string_view, 9> kNames = {"global",  "shared",          "constant",
                                                      "texture", "texture(filter)", "register",
                                                      "inline",  "managed",         "pinned"};
  return kNames[static_cast<std::size_t>(space)];
}

std::string_view name_of(LaunchOption option) {
  constexpr std::array<std::string_view, 6> kNames = {"block", "items", "run",
                                                      "grid",  "flat",  "steps"};
  return kNames[static_cast<std::size_t>(option)];
}

}  // namespace heddle::ir
