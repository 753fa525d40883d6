// The user's declarations by name, for code whose meaning Clang has not resolved.
#pragma once

#include <clang/AST/Decl.h>

#include <map>
#include <string>
#include <vector>

namespace heddle::imports {

/// The declarations of a scope, and of the `extern "C"` blocks in it, that the user wrote.
std::vector<const clang::Decl*> written_in(const clang::DeclContext& scope);

/// Constructors and deduction guides go by their class's name, and conversions by "operator".
std::string plain_name_of(const clang::NamedDecl& decl);

class Catalog {
 public:
  explicit Catalog(const clang::ASTContext& ast);

  /// In every namespace and class, with friends and specializations, but no instances.
  llvm::ArrayRef<const clang::NamedDecl*> named(const std::string& name) const;

 private:
  void add_scope(const clang::DeclContext& scope);

  std::map<std::string, std::vector<const clang::NamedDecl*>> by_name_;
};

}  // namespace heddle::imports
