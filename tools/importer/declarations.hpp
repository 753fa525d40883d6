// Small questions about where a declaration is, and what it is.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclCXX.h>
#include <clang/Basic/SourceManager.h>

#include <cstdint>
#include <vector>

#include "import/protocol.hpp"

namespace heddle::imports {

Place place_of(const clang::SourceManager& sources, clang::SourceLocation location);
Place place_of(const clang::Decl& decl);

/// Where the outermost #include that leads to `location` stands.
clang::SourceLocation root_of(const clang::SourceManager& sources, clang::SourceLocation location);
/// The offsets of those #includes, and then its own. They sort as the compiler reads.
std::vector<std::int64_t> order_of(const clang::SourceManager& sources,
                                   clang::SourceLocation location);

/// Whether it is in a system header. The rest is the user's own code, which is copied.
bool is_library(const clang::SourceManager& sources, clang::SourceLocation location);
bool is_library(const clang::Decl& decl);
/// Whether it names a part of one of the library's classes, such as a pair.
bool binds_library_class(const clang::BindingDecl& binding);

/// Whether the source gives it the attribute. Clang adds some of its own.
template <class Attribute>
bool has_written(const clang::Decl& decl) {
  return decl.hasAttr<Attribute>() && !decl.getAttr<Attribute>()->isImplicit();
}

/// Whether CUDA declares it without any #include.
bool is_predeclared(const clang::Decl& decl);

/// The function, variable or class inside a friend or template declaration, or else itself.
const clang::Decl& subject_of(const clang::Decl& decl);
/// The declaration in the source, of which `decl` may be an instance.
const clang::Decl* pattern_of(const clang::Decl* decl);
bool runs_on_device(const clang::FunctionDecl& function);

clang::DeclContextLookupResult look_up(const clang::DeclContext& scope, llvm::StringRef name);
/// The stand-in for a name of the library, at the top level or in `std`. Null if there is none.
const clang::NamedDecl* find_stand_in(const clang::ASTContext& ast, clang::DeclarationName name);

}  // namespace heddle::imports
