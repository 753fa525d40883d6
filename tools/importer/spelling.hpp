// The few tokens that are written differently in the copy.
#pragma once

#include <clang/AST/ASTContext.h>

#include <string>

namespace heddle::imports {

std::string respell(llvm::StringRef token);

/// Whether a `::` after this token may continue a name, as in `a::b` and `A<T>::b`.
bool may_end_scope(const clang::ASTContext& ast, llvm::StringRef token);

/// What to put before `::name`, which must follow what it names out of the global namespace.
std::string new_scope_of(const clang::ASTContext& ast, llvm::StringRef name,
                         const std::string& code_namespace);

}  // namespace heddle::imports
