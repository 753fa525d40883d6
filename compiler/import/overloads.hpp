// Gives Heddle's arguments C++ types, from which Clang picks the overload and deduces templates.
#pragma once

#include <string>
#include <vector>

#include "import/headers.hpp"

namespace heddle::imports {

struct Member {
  DType type = DType::f32;
  bool is_flexible = false;  ///< A literal or the like: `type` is only what it is by itself.
};

/// A scalar, or a tuple.
struct Argument {
  std::vector<Member> members;
  std::string enumeration;  ///< Of an imported enumerator.
};

/// Tries the arguments' own types, then those that Heddle would bring them to for an operator.
/// The binding may still need conversions that Heddle forbids. `function` has overloads.
Binding resolve(Headers& headers, const std::string& function,
                const std::vector<Argument>& arguments);

}  // namespace heddle::imports
