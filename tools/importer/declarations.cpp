#include "declarations.hpp"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclFriend.h>
#include <clang/AST/DeclTemplate.h>

namespace heddle::imports {

using namespace clang;

Place place_of(const SourceManager& sources, SourceLocation location) {
  location = sources.getExpansionLoc(location);
  const auto [file, offset] = sources.getDecomposedLoc(location);
  const OptionalFileEntryRef entry = sources.getFileEntryRefForID(file);
  if (!entry) return {};
  const unsigned column = sources.getColumnNumber(file, offset);
  const StringRef rest = sources.getBufferData(file).substr(offset - (column - 1));
  return {.file = entry->getName().str(),
          .line = static_cast<int>(sources.getLineNumber(file, offset)),
          .column = static_cast<int>(column),
          .text = rest.substr(0, rest.find_first_of("\r\n")).str()};
}

Place place_of(const Decl& decl) {
  return place_of(decl.getASTContext().getSourceManager(), decl.getLocation());
}

SourceLocation root_of(const SourceManager& sources, SourceLocation location) {
  location = sources.getExpansionLoc(location);
  const SourceLocation include = sources.getIncludeLoc(sources.getFileID(location));
  return include.isValid() ? root_of(sources, include) : location;
}

std::vector<std::int64_t> order_of(const SourceManager& sources, SourceLocation location) {
  if (location.isInvalid()) return {};
  const auto [file, offset] = sources.getDecomposedExpansionLoc(location);
  std::vector<std::int64_t> order = order_of(sources, sources.getIncludeLoc(file));
  order.push_back(offset);
  return order;
}

bool is_library(const SourceManager& sources, SourceLocation location) {
  if (location.isInvalid()) return true;
  location = sources.getExpansionLoc(location);
  // This part of the toolkit is plain code, which can be copied like the user's.
  return sources.isInSystemHeader(location) &&
         !sources.getFilename(location).ends_with("/cuComplex.h");
}

bool is_library(const Decl& decl) {
  const auto* function = dyn_cast<FunctionDecl>(&decl);
  // Clang declares a `__builtin_` function where it is first used.
  if (function != nullptr && function->isImplicit() && function->getBuiltinID() != 0) return true;
  return is_library(decl.getASTContext().getSourceManager(), decl.getLocation());
}

bool binds_library_class(const BindingDecl& binding) {
  const ValueDecl* whole = binding.getDecomposedDecl();
  const TagDecl* tag = whole ? whole->getType().getNonReferenceType()->getAsTagDecl() : nullptr;
  return tag != nullptr && is_library(*tag);
}

bool is_predeclared(const Decl& decl) {
  if (decl.isImplicit() || decl.getLocation().isInvalid()) return true;
  const SourceManager& sources = decl.getASTContext().getSourceManager();
  return !sources.getFileEntryRefForID(sources.getFileID(root_of(sources, decl.getLocation())));
}

const Decl& subject_of(const Decl& decl) {
  const Decl* inner = nullptr;
  if (const auto* befriended = dyn_cast<FriendDecl>(&decl)) inner = befriended->getFriendDecl();
  if (const auto* generic = dyn_cast<TemplateDecl>(&decl)) inner = generic->getTemplatedDecl();
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): a Decl is never a temporary.
  return inner != nullptr ? subject_of(*inner) : decl;
}

const Decl* pattern_of(const Decl* decl) {
  const Decl* pattern = nullptr;
  if (const auto* function = dyn_cast<FunctionDecl>(decl))
    pattern = function->getTemplateInstantiationPattern(/*ForDefinition=*/false);
  if (const auto* record = dyn_cast<CXXRecordDecl>(decl))
    pattern = record->getTemplateInstantiationPattern();
  if (const auto* variable = dyn_cast<VarDecl>(decl))
    pattern = variable->getTemplateInstantiationPattern();
  if (const auto* enumeration = dyn_cast<EnumDecl>(decl))
    pattern = enumeration->getTemplateInstantiationPattern();
  return pattern != nullptr ? pattern : decl;
}

bool runs_on_device(const FunctionDecl& function) {
  return function.hasAttr<CUDADeviceAttr>() || function.isImplicit() || function.isDefaulted();
}

DeclContextLookupResult look_up(const DeclContext& scope, StringRef name) {
  return scope.lookup(&scope.getParentASTContext().Idents.get(name));
}

const NamedDecl* find_stand_in(const ASTContext& ast, DeclarationName name) {
  const DeclContext* scope = ast.getTranslationUnitDecl();
  for (const char* inner : {kLibraryNamespace, "std"}) {
    scope = look_up(*scope, inner).find_first<NamespaceDecl>();
    if (const auto found = scope->lookup(name); !found.empty()) return found.front();
  }
  return nullptr;
}

}  // namespace heddle::imports
