#pragma once

#include <string_view>

#include "heddle/host_array.hpp"

namespace heddle {

/// Reads a number, or nested lists such as "[[1, 2], [3, 4]]". Errors call the value `name`.
HostArray parse_literal(std::string_view text, DType type, std::string_view name);

}  // namespace heddle
