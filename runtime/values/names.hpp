#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "heddle/signature.hpp"

namespace heddle {

/// The two sides of NAME=VALUE.
struct Assignment {
  std::string name;
  std::string value;
};

/// Throws a usage Error that quotes `form`, such as "NAME=VALUE", if either side is missing.
Assignment split_assignment(std::string_view text, std::string_view form);

std::vector<std::string> names_of(const std::vector<Port>& ports);

/// The place of `name` among `names`, which are the function's `role`s, such as "parameter".
/// Throws a usage Error that suggests the nearest if it is not there.
std::size_t find_name(const Signature& signature, std::string_view role,
                      const std::vector<std::string>& names, std::string_view name);

/// The type as declared, such as "f32[h, w]".
std::string declared_type(const Port& port);

}  // namespace heddle
