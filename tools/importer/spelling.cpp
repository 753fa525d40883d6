#include "spelling.hpp"

#include <clang/Basic/CharInfo.h>

#include <algorithm>

#include "declarations.hpp"

namespace heddle::imports {

using namespace clang;

std::string respell(StringRef token) {
  return token == "assert" ? "HEDDLE_SKIP_ASSERT" : token.str();
}

bool may_end_scope(const ASTContext& ast, StringRef token) {
  if (!isValidAsciiIdentifier(token)) return token.ends_with(">") || token == ")" || token == "##";
  return !ast.Idents.get(token).isKeyword(ast.getLangOpts());
}

std::string new_scope_of(const ASTContext& ast, StringRef name, const std::string& code_namespace) {
  if (!isValidAsciiIdentifier(name)) return "";
  if (name == "std") return kLibraryNamespace;
  const DeclContextLookupResult found = look_up(*ast.getTranslationUnitDecl(), name);
  if (std::ranges::any_of(found, [](const NamedDecl* decl) { return !is_library(*decl); }))
    return code_namespace;
  const IdentifierInfo& identifier = ast.Idents.get(name);
  if (find_stand_in(ast, &identifier) != nullptr) return kLibraryNamespace;
  const bool is_brought_in =  // By a using-directive, or from a namespace without a name.
      found.empty() && !identifier.hadMacroDefinition() && !identifier.isKeyword(ast.getLangOpts());
  return is_brought_in ? code_namespace : "";
}

}  // namespace heddle::imports
