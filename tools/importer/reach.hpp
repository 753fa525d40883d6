// Finds the user's declarations that a call needs, and checks that a device can run them.
#pragma once

#include <clang/AST/Decl.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "catalog.hpp"
#include "import/protocol.hpp"

namespace heddle::imports {

struct Reached {
  const Catalog* catalog = nullptr;
  /// As they are written: templates, not their instances. A kept member's class is kept too.
  std::set<const clang::Decl*> kept;
  std::set<const clang::Decl*> visited;
  std::set<clang::SourceLocation> qualifiers;  ///< Where each one, such as `::a::`, starts.
  /// Names that mean something only in an instance, such as `size` in `t.size()`.
  std::set<std::string> dependent_names;
  /// Whether a template asks what compiles. What answers it leaves no trace in the instance.
  bool has_questions = false;
  /// Those of the called functions, whose templates compete for the calls.
  std::set<std::string> called_names;
  /// Lines that must come before the code, for it to find the library's names.
  std::set<std::string> preamble;
  std::map<std::string, std::int64_t> constant_bytes;  ///< As in a Binding.
  bool needs_half_types = false;
  Failure failure;  ///< The first. Its message continues "the call ...".
};

/// Adds all that the function's parameters and body need.
void reach_from(const clang::FunctionDecl& caller, Reached& reached);
/// Adds the declaration and all that it needs, unless that leads to a failure.
void reach_if_possible(const clang::Decl& decl, Reached& reached);

/// Whether a class is still the same without this member, when nothing uses it.
bool is_optional_member(const clang::Decl& member);

}  // namespace heddle::imports
