// Clang does not say what a name means in a branch that it skipped, nor what answered a template's
// question. There, every declaration that the name could mean is kept.
#pragma once

#include <clang/AST/Decl.h>

#include <set>
#include <string>

#include "catalog.hpp"
#include "reach.hpp"

namespace heddle::imports {

/// Adds what such names may mean, as far as a device can run it. More may follow from that.
void reach_unresolved(const clang::ASTContext& ast, const std::set<std::string>& skipped_tokens,
                      Reached& reached);

/// False if these tokens of the function may mean something that cannot be copied, and something
/// else would quietly take its place. The answer is the same for every call.
bool can_copy_branch(const clang::FunctionDecl& function, const std::set<std::string>& tokens,
                     const Catalog& catalog);

}  // namespace heddle::imports
