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
  entity = {.place = place_of(decl), .overloads = entity.overloads};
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

class Indexer {
 public:
  explicit Indexer(Index& index) : index_(index) {}

  void add_scope(const DeclContext& scope, const std::string& prefix) {
    // A typedef or a using-directive may lead back to a scope around it.
    if (scope.isDependentContext() || !open_scopes_.insert(&scope).second) return;
    for (const Decl* decl : scope.decls()) {
      const bool is_hidden = decl->isImplicit() && !isa<UsingShadowDecl>(decl);
      const bool is_private = decl->getAccess() == AS_private || decl->getAccess() == AS_protected;
      if (!is_library(*decl) && !is_hidden && !is_private && !decl->isOutOfLine())
        add(*decl, prefix);
    }
    open_scopes_.erase(&scope);
  }

 private:
  void add(const Decl& decl, const std::string& prefix) {
    const auto* named = dyn_cast<NamedDecl>(&decl);
    const std::string name = named && named->getIdentifier() ? named->getName().str() : "";
    const std::string inside = name.empty() ? prefix : prefix + name + "::";
    if (const auto* directive = dyn_cast<UsingDirectiveDecl>(&decl)) {
      add_namespace(*directive->getNominatedNamespace(), prefix);
    } else if (const auto* alias = dyn_cast<NamespaceAliasDecl>(&decl)) {
      add_namespace(*alias->getNamespace(), inside);
    } else if (const auto* alias = dyn_cast<TypedefNameDecl>(&decl)) {
      const TagDecl* tag = alias->getUnderlyingType()->getAsTagDecl();
      if (tag != nullptr) add_scope(*tag, inside);
    } else if (isa<NamespaceDecl, LinkageSpecDecl, TagDecl>(decl)) {
      if (isa<ClassTemplateSpecializationDecl>(decl)) return;
      add_scope(*cast<DeclContext>(&decl), inside);
      if (shows_names_outside(decl)) add_scope(*cast<DeclContext>(&decl), prefix);
    } else if (!name.empty() && !is_library(*named->getUnderlyingDecl())) {
      add_entity(*named->getUnderlyingDecl(), prefix + name);
    }
  }

  static bool shows_names_outside(const Decl& decl) {
    const auto* enumeration = dyn_cast<EnumDecl>(&decl);
    return cast<DeclContext>(&decl)->isInlineNamespace() ||
           (enumeration != nullptr && !enumeration->isScoped());
  }

  void add_namespace(const NamespaceDecl& space, const std::string& prefix) {
    for (const NamespaceDecl* block : space.redecls()) {
      if (!is_library(*block)) add_scope(*block, prefix);
    }
  }

  void add_entity(const NamedDecl& decl, const std::string& name) {
    if (const FunctionDecl* function = decl.getAsFunction()) {
      if (function->isFunctionTemplateSpecialization()) return;
      if (!listed_.emplace(name, function->getCanonicalDecl()).second) return;
      Entity& entity = index_.entities[name];
      entity.overloads.push_back(describe_overload(*function->getMostRecentDecl()));
      entity.place = entity.overloads.front().place;
    } else if (const auto* enumerator = dyn_cast<EnumConstantDecl>(&decl)) {
      const APValue value(enumerator->getInitVal());
      describe_constant(*enumerator, &value, index_.entities[name]);
    } else if (const auto* variable = dyn_cast<VarDecl>(&decl)) {
      if (isa<VarTemplateSpecializationDecl>(variable)) return;
      const VarDecl* definition = variable->getInitializingDeclaration();
      const bool is_known = variable->getType().isConstQualified() && definition != nullptr &&
                            definition->getInit() != nullptr;
      describe_constant(*variable, is_known ? definition->evaluateValue() : nullptr,
                        index_.entities[name]);
    }
  }

  Index& index_;
  std::set<const DeclContext*> open_scopes_;
  std::set<std::pair<std::string, const FunctionDecl*>> listed_;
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

/// Clang also looks in vain all over the system, where no header of the user's will appear.
void list_absent_files(const std::set<std::string>& absent, const Request& request, Index& index) {
  std::vector<std::string> folders = request.include_folders;
  for (const std::string& file : index.own_files)
    folders.push_back(llvm::sys::path::parent_path(file).str());
  for (const std::string& path : absent) {
    const auto holds_it = [&](const std::string& folder) { return path.starts_with(folder); };
    if (std::ranges::any_of(folders, holds_it) && !path.starts_with(request.folder))
      index.absent_files.insert(path);
  }
}

}  // namespace

Index index_headers(const Request& request) {
  Index index;
  const Outcome outcome = parse_headers(request, [&](const Parsed& parsed) {
    Indexer(index).add_scope(*parsed.ast.getTranslationUnitDecl(), "");
    list_files(parsed.ast.getSourceManager(), request, index);
  });
  list_absent_files(outcome.absent_files, request, index);
  index.errors = outcome.errors;
  index.failed_header = outcome.failed_header;
  return index;
}

}  // namespace heddle::imports
