#include "index.hpp"

#include <clang/AST/DeclCXX.h>
#include <clang/AST/DeclTemplate.h>
#include <llvm/Support/Path.h>

#include <algorithm>
#include <limits>

#include "declarations.hpp"
#include "parse.hpp"
#include "types.hpp"

namespace heddle::imports {
namespace {

using namespace clang;

/// `Vector<$T, $N>` for a parameter of type `Vector<T, N>`. Empty for any other dependent type.
std::string generic_spelling(const ASTContext& ast, QualType type) {
  const auto* generic = type.getCanonicalType()->getAs<TemplateSpecializationType>();
  const TemplateDecl* name = generic ? generic->getTemplateName().getAsTemplateDecl() : nullptr;
  if (!isa_and_nonnull<ClassTemplateDecl>(name)) return "";
  std::string text;
  llvm::raw_string_ostream out(text);
  PrintingPolicy policy = ast.getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  name->printQualifiedName(out, policy);
  const char* separator = "<";
  for (const TemplateArgument& argument : generic->template_arguments()) {
    out << std::exchange(separator, ", ");
    if (argument.isDependent()) {
      out << (argument.getKind() == TemplateArgument::Type ? "$T" : "$N");
    } else {
      argument.print(policy, out, /*IncludeType=*/false);
    }
  }
  return text + ">";
}

Parameter describe_parameter(const ASTContext& ast, QualType type) {
  type = type.getNonReferenceType();
  if (type->isDependentType()) {
    const std::string generic = generic_spelling(ast, type);
    return {generic.empty() ? Parameter::Kind::any : Parameter::Kind::generic_structure, generic};
  }
  const std::optional<std::vector<Member>> members = members_of(ast, type);
  if (!members) return {Parameter::Kind::generic_structure, spell(ast, type)};
  Parameter parameter{Parameter::Kind::number, spell(ast, type), types_of(*members)};
  if (type->isEnumeralType()) parameter.kind = Parameter::Kind::enumeration;
  if (!members->front().path.empty()) parameter.kind = Parameter::Kind::structure;
  return parameter;
}

Overload describe_overload(const FunctionDecl& function) {
  const unsigned least = function.getMinRequiredArguments();
  Overload overload{.place = place_of(function),
                    .least_arguments = least,
                    .most_arguments = function.getNumParams(),
                    .obstacle = find_obstacle(function, least)};
  for (const ParmVarDecl* parameter : function.parameters()) {
    if (parameter->isParameterPack()) overload.most_arguments = std::numeric_limits<int>::max();
    overload.parameters.push_back(
        describe_parameter(function.getASTContext(), parameter->getType()));
  }
  return overload;
}

void add_numbers(const APValue& value, std::vector<Number>& numbers) {
  if (value.isInt()) {
    numbers.push_back({.integer = value.getInt().extOrTrunc(64).getSExtValue()});
  } else if (value.isFloat()) {
    numbers.push_back({.real = value.getFloat().convertToDouble()});
  } else if (value.isStruct()) {
    for (unsigned at = 0; at < value.getStructNumFields(); ++at)
      add_numbers(value.getStructField(at), numbers);
  } else if (value.isArray()) {
    for (unsigned at = 0; at < value.getArraySize(); ++at) {
      const bool is_given = at < value.getArrayInitializedElts();
      add_numbers(is_given ? value.getArrayInitializedElt(at) : value.getArrayFiller(), numbers);
    }
  }
}

/// `value` is null if the compiler does not know it.
void describe_constant(const ValueDecl& decl, const APValue* value, Entity& entity) {
  const ASTContext& ast = decl.getASTContext();
  const std::optional<std::vector<Member>> members = members_of(ast, decl.getType());
  const auto is_half = [](const Member& m) { return is_float(m.type) && size_of(m.type) == 2; };
  entity = {.place = place_of(decl)};
  if (!members || std::ranges::any_of(*members, is_half)) {
    entity.obstacle = "is not a number or a plain structure of numbers, but '" +
                      decl.getType().getAsString(ast.getPrintingPolicy()) + "'";
    return;
  }
  if (value != nullptr) add_numbers(*value, entity.value);
  if (entity.value.size() != members->size()) {
    entity.value.clear();
    entity.obstacle = "is not constexpr";
    return;
  }
  for (std::size_t at = 0; at < members->size(); ++at) entity.value[at].type = (*members)[at].type;
  const EnumDecl* enumeration = decl.getType()->getAsEnumDecl();
  if (enumeration != nullptr && enumeration->hasNameForLinkage())
    entity.enumeration = spell(ast, decl.getType());
}

bool shows_names_outside(const DeclContext& scope) {
  const auto* space = dyn_cast<NamespaceDecl>(&scope);
  return space ? space->isInline() || space->isAnonymousNamespace() : scope.isTransparentContext();
}

/// Adds every name that may be found in the scope.
void collect_names(const DeclContext& scope, std::set<const DeclContext*>& seen,
                   std::set<StringRef>& names) {
  if (!seen.insert(scope.getPrimaryContext()).second) return;
  llvm::SmallVector<DeclContext*> blocks;
  const_cast<DeclContext*>(scope.getPrimaryContext())->collectAllContexts(blocks);
  for (const DeclContext* block : blocks) {
    for (const Decl* decl : block->decls()) {
      if (is_library(*decl)) continue;
      const auto* named = dyn_cast<NamedDecl>(decl);
      if (named != nullptr && named->getIdentifier() != nullptr) names.insert(named->getName());
      const auto* inner = dyn_cast<DeclContext>(decl);
      if (inner != nullptr && shows_names_outside(*inner)) collect_names(*inner, seen, names);
      if (const auto* directive = dyn_cast<UsingDirectiveDecl>(decl))
        collect_names(*directive->getNominatedNamespace(), seen, names);
    }
  }
}

/// As C++ finds `scope::name`: a using-directive counts only if the scope itself lacks the name.
void find_qualified(const DeclContext& scope, StringRef name, std::set<const DeclContext*>& seen,
                    std::vector<const NamedDecl*>& found) {
  if (!seen.insert(scope.getPrimaryContext()).second) return;
  const std::size_t count = found.size();
  for (const NamedDecl* decl : look_up(scope, name)) {
    const bool is_hidden = (decl->isImplicit() && !isa<UsingShadowDecl>(decl)) ||
                           decl->getFriendObjectKind() == Decl::FOK_Undeclared;
    if (!is_hidden && !is_library(*decl)) found.push_back(decl);
  }
  if (found.size() > count) return;
  for (const UsingDirectiveDecl* directive : scope.using_directives())
    find_qualified(*directive->getNominatedNamespace(), name, seen, found);
}

class Indexer {
 public:
  explicit Indexer(Index& index) : index_(index) {}

  void add_scope(const DeclContext& scope, const std::string& prefix) {
    // A typedef or a using-directive may lead back to a scope around it.
    if (scope.isDependentContext() || !open_scopes_.insert(scope.getPrimaryContext()).second)
      return;
    std::set<const DeclContext*> seen;
    std::set<StringRef> names;
    collect_names(scope, seen, names);
    for (const StringRef name : names) {
      for (const NamedDecl* decl : find_in_order(scope, name)) {
        if (decl->getAccess() != AS_private && decl->getAccess() != AS_protected)
          add(*decl->getUnderlyingDecl(), prefix + name.str());
      }
    }
    open_scopes_.erase(scope.getPrimaryContext());
  }

 private:
  static std::vector<const NamedDecl*> find_in_order(const DeclContext& scope, StringRef name) {
    std::set<const DeclContext*> seen;
    std::vector<const NamedDecl*> found;
    find_qualified(scope, name, seen, found);
    std::ranges::stable_sort(found, {}, [](const NamedDecl* decl) {
      return order_of(decl->getASTContext().getSourceManager(), decl->getLocation());
    });
    return found;
  }

  void add(const NamedDecl& decl, const std::string& name) {
    if (is_library(decl)) return;
    if (const auto* alias = dyn_cast<TypedefNameDecl>(&decl)) {
      if (const TagDecl* tag = alias->getUnderlyingType()->getAsTagDecl()) add(*tag, name);
    } else if (isa<NamespaceDecl, TagDecl>(decl)) {
      add_scope(*cast<DeclContext>(&decl), name + "::");
    } else if (isa<FunctionDecl, FunctionTemplateDecl, VarDecl, EnumConstantDecl>(decl)) {
      add_meaning(decl, name);
    }
  }

  /// Only functions may share a name.
  void add_meaning(const NamedDecl& decl, const std::string& name) {
    std::set<const Decl*>& meanings = meanings_[name];
    if (!meanings.insert(decl.getCanonicalDecl()).second) return;
    const auto is_function = [](const Decl* other) { return other->getAsFunction() != nullptr; };
    if (meanings.size() == 1 || std::ranges::all_of(meanings, is_function)) {
      add_entity(decl, index_.entities[name]);
    } else {
      index_.entities[name] = {.place = place_of(decl),
                               .obstacle = "is ambiguous; it needs its own namespace"};
    }
  }

  static void add_entity(const NamedDecl& decl, Entity& entity) {
    if (const FunctionDecl* function = decl.getAsFunction()) {
      entity.overloads.push_back(describe_overload(*function->getMostRecentDecl()));
      entity.place = entity.overloads.front().place;
    } else if (const auto* enumerator = dyn_cast<EnumConstantDecl>(&decl)) {
      const APValue value(enumerator->getInitVal());
      describe_constant(*enumerator, &value, entity);
    } else if (const auto* variable = dyn_cast<VarDecl>(&decl)) {
      const VarDecl* definition = variable->getInitializingDeclaration();
      const bool is_known = variable->getType().isConstQualified() && definition != nullptr &&
                            definition->getInit() != nullptr;
      describe_constant(*variable, is_known ? definition->evaluateValue() : nullptr, entity);
    }
  }

  Index& index_;
  std::set<const DeclContext*> open_scopes_;
  std::map<std::string, std::set<const Decl*>> meanings_;
};

void list_files(const SourceManager& sources, const Request& request, Index& index) {
  for (unsigned at = 0; at < sources.local_sloc_entry_size(); ++at) {
    const SrcMgr::SLocEntry& entry = sources.getLocalSLocEntry(at);
    if (!entry.isFile()) continue;
    const OptionalFileEntryRef file = entry.getFile().getContentCache().OrigEntry;
    if (!file || file->getName().starts_with(request.folder)) continue;
    const bool is_system = SrcMgr::isSystem(entry.getFile().getFileCharacteristic());
    (is_system ? index.system_files : index.own_files).insert(file->getName().str());
  }
}

/// The parse also depends on the files that it only looked for.
void list_sought_files(const Outcome& outcome, const Request& request, Index& index) {
  std::vector<std::string> folders = request.include_folders;
  for (const std::string& file : index.own_files)
    folders.push_back(llvm::sys::path::parent_path(file).str());
  for (const std::string& path : outcome.found_files) {
    if (path.starts_with(request.folder) || index.system_files.contains(path)) continue;
    const auto holds_it = [&](const std::string& folder) { return path.starts_with(folder); };
    (std::ranges::any_of(folders, holds_it) ? index.own_files : index.system_files).insert(path);
  }
  for (const std::string& path : outcome.absent_files) {
    if (!path.starts_with(request.folder)) index.absent_files.insert(path);
  }
}

}  // namespace

Index index_headers(const Request& request) {
  Index index;
  const Outcome outcome = parse_headers(request, [&](const Parsed& parsed) {
    Indexer(index).add_scope(*parsed.ast.getTranslationUnitDecl(), "");
    list_files(parsed.ast.getSourceManager(), request, index);
  });
  list_sought_files(outcome, request, index);
  index.errors = outcome.errors;
  index.failed_header = outcome.failed_header;
  return index;
}

}  // namespace heddle::imports
