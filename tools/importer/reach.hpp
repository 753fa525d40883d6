// Finds the user's declarations that a call needs, and checks that a device can run them.
#pragma once

#include <clang/AST/Decl.h>

#include <set>
#include <string>
#include <vector>

#include "import/protocol.hpp"

namespace heddle::imports {

struct Reached {
  /// As they are written: templates, not their instances. A kept member's class is kept too.
  std::set<const clang::Decl*> kept;
  std::set<const clang::Decl*> visited;
  /// Lines that must come before the code, for it to find the library's names.
  std::set<std::string> preamble;
  bool needs_half_types = false;
  Failure failure;  ///< The first. Its message continues "the call ...".
};

/// Adds all that the function's parameters and body need.
void reach_from(const clang::FunctionDecl& caller, Reached& reached);
/// Adds the declaration and all that it needs, unless that leads to a failure.
void reach_if_possible(const clang::Decl& decl, Reached& reached);
/// Adds whatever code that Clang skipped may mean by this name, as far as a device can run it.
void reach_name(const clang::ASTContext& ast, const std::string& name, Reached& reached);

/// The declarations of a scope, and of the `extern "C"` blocks in it, that the user wrote.
std::vector<const clang::Decl*> written_in(const clang::DeclContext& scope);
/// Whether a class is still the same without this member, when nothing uses it.
bool is_optional_member(const clang::Decl& member);

}  // namespace heddle::imports
