// C++ types as Heddle's scalars and tuples.
#pragma once

#include <clang/AST/ASTContext.h>

#include <optional>
#include <string>
#include <vector>

#include "import/protocol.hpp"

namespace heddle::imports {

struct Member {
  DType type;
  std::string path;  ///< From the whole value, as in ".position.x". Empty for a scalar.
  std::string cast;  ///< Its C++ type, if a number does not convert to that implicitly.
  bool is_bit_field = false;
};

/// The scalars of a value, in order. Nothing unless it is a number, an enumeration, or a plain
/// structure of those, of arrays and of other such structures.
std::optional<std::vector<Member>> members_of(const clang::ASTContext& ast, clang::QualType type);
std::vector<DType> types_of(const std::vector<Member>& members);

/// Without typedefs, `const` or a reference, so that it means the same in any scope.
std::string spell(const clang::ASTContext& ast, clang::QualType type);

/// Why Heddle cannot call the function with this many arguments, as in "is a host function".
/// Empty if it can, or if that depends on a template's arguments.
std::string find_obstacle(const clang::FunctionDecl& function, unsigned argument_count);

}  // namespace heddle::imports
