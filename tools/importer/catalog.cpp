#include "catalog.hpp"

#include <clang/AST/DeclFriend.h>
#include <clang/AST/DeclTemplate.h>

#include <algorithm>

#include "declarations.hpp"

namespace heddle::imports {

using namespace clang;

std::vector<const Decl*> written_in(const DeclContext& scope) {
  std::vector<const Decl*> written;
  for (const Decl* decl : scope.decls()) {
    if (decl->isImplicit() || is_library(*decl)) continue;
    if (const auto* block = dyn_cast<LinkageSpecDecl>(decl)) {
      std::ranges::copy(written_in(*block), std::back_inserter(written));
    } else if (const auto* record = dyn_cast<CXXRecordDecl>(decl); !record || !record->isLambda()) {
      written.push_back(decl);
    }
  }
  return written;
}

std::string plain_name_of(const NamedDecl& decl) {
  const Decl& subject = subject_of(decl);
  if (const auto* constructor = dyn_cast<CXXConstructorDecl>(&subject))
    return constructor->getParent()->getNameAsString();
  if (const auto* guide = dyn_cast<CXXDeductionGuideDecl>(&subject))
    return guide->getDeducedTemplate()->getNameAsString();
  return isa<CXXConversionDecl>(subject) ? "operator" : decl.getNameAsString();
}

Catalog::Catalog(const ASTContext& ast) { add_scope(*ast.getTranslationUnitDecl()); }

ArrayRef<const NamedDecl*> Catalog::named(const std::string& name) const {
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) return {};
  return found->second;
}

void Catalog::add_scope(const DeclContext& scope) {
  for (const Decl* decl : written_in(scope)) {
    const auto* befriended = dyn_cast<FriendDecl>(decl);
    const NamedDecl* named = befriended ? befriended->getFriendDecl() : dyn_cast<NamedDecl>(decl);
    if (named == nullptr) continue;
    by_name_[plain_name_of(*named)].push_back(named);
    const Decl& subject = subject_of(*named);
    if (isa<NamespaceDecl, TagDecl>(subject)) add_scope(*cast<DeclContext>(&subject));
  }
}

}  // namespace heddle::imports
