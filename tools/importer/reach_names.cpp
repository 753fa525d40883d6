#include "reach_names.hpp"

#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/CharInfo.h>

#include <algorithm>
#include <array>

#include "declarations.hpp"

namespace heddle::imports {
namespace {

using namespace clang;

/// With those that have no token of their own, or that may stand in for another.
std::set<std::string> with_implied_operators(std::set<std::string> names) {
  if (names.contains("operator!=")) names.insert("operator==");
  names.insert({"operator", "operator()", "operator[]", "operator->", "operator="});
  return names;
}

std::set<std::string> operators_among(const std::set<std::string>& tokens) {
  std::set<std::string> names;
  for (const std::string& token : tokens) {
    if (!isAsciiIdentifierContinue(token.front())) names.insert("operator" + token);
  }
  return with_implied_operators(names);
}

/// No code can mean a member or a friend of a class that it lacks.
bool has_kept_owner(const Decl& decl, const Reached& reached) {
  return std::ranges::all_of(std::array{decl.getDeclContext(), decl.getLexicalDeclContext()},
                             [&](const DeclContext* scope) {
                               return !scope->isRecord() ||
                                      reached.kept.contains(cast<Decl>(scope));
                             });
}

void reach_name(const std::string& name, Reached& reached) {
  for (const NamedDecl* decl : reached.catalog->named(name)) {
    if (has_kept_owner(*decl, reached)) reach_if_possible(*decl, reached);
  }
}

void reach_library_name(const ASTContext& ast, const std::string& name, Reached& reached) {
  for (const NamedDecl* decl : look_up(*ast.getTranslationUnitDecl(), name)) {
    if (is_library(*decl)) reach_if_possible(*decl, reached);
  }
}

void reach_constructors(Reached& reached) {
  for (const Decl* decl : std::set(reached.kept)) {
    const auto* record = dyn_cast<CXXRecordDecl>(decl);
    if (record == nullptr || record->getTemplateInstantiationPattern() != nullptr) continue;
    for (const Decl* member : written_in(*record)) {
      if (isa<CXXConstructorDecl>(subject_of(*member))) reach_if_possible(*member, reached);
    }
  }
}

/// One that lost a call here must also lose it when another call's pieces bring it along. So it
/// comes now, with all that its constraints ask about.
void reach_rival_templates(Reached& reached) {
  for (const std::string& name : std::set(reached.called_names)) {
    for (const NamedDecl* decl : reached.catalog->named(name)) {
      if (isa<FunctionTemplateDecl>(decl) && has_kept_owner(*decl, reached))
        reach_if_possible(*decl, reached);
    }
  }
}

/// Whether the kept code could have a value of this type.
bool is_at_hand(QualType written, const Reached& reached) {
  const QualType type = written.getNonReferenceType().getCanonicalType();
  const NamedDecl* decl = type->getAsTagDecl();
  if (const auto* generic = type->getAs<TemplateSpecializationType>(); generic && !decl)
    decl = generic->getTemplateName().getAsTemplateDecl();
  if (decl == nullptr || decl->isTemplateParameter()) return true;
  if (!is_library(*decl)) return reached.kept.contains(pattern_of(decl));
  return decl->getDeclContext()->isTranslationUnit() ||
         find_stand_in(decl->getASTContext(), decl->getDeclName()) != nullptr;
}

/// Whether the kept code could mean it, although it cannot be copied.
bool is_missed(const NamedDecl& decl, const Reached& reached) {
  if (!has_kept_owner(decl, reached)) return false;
  if (const FunctionDecl* function = decl.getAsFunction()) {
    for (const ParmVarDecl* parameter : function->parameters()) {
      if (!parameter->hasDefaultArg() && !is_at_hand(parameter->getType(), reached)) return false;
    }
  }
  Reached trial = reached;
  reach_if_possible(decl, trial);
  return !trial.visited.contains(&decl);
}

}  // namespace

void reach_unresolved(const ASTContext& ast, const std::set<std::string>& skipped_tokens,
                      Reached& reached) {
  reach_rival_templates(reached);
  if (!skipped_tokens.empty()) {
    for (const std::string& name : operators_among(skipped_tokens)) reach_name(name, reached);
  }
  for (const std::string& token : skipped_tokens) {
    reach_name(token, reached);
    if (find_stand_in(ast, &ast.Idents.get(token))) reach_library_name(ast, token, reached);
  }
  if (reached.has_questions || !skipped_tokens.empty()) {
    for (const std::string& name : with_implied_operators(reached.dependent_names))
      reach_name(name, reached);
    reach_constructors(reached);
  }
}

bool can_copy_branch(const FunctionDecl& function, const std::set<std::string>& tokens,
                     const Catalog& catalog) {
  const ASTContext& ast = function.getASTContext();
  Reached reached{&catalog};
  reach_if_possible(function, reached);
  for (std::size_t count = 0; count < reached.kept.size();) {
    count = reached.kept.size();
    for (const std::string& token : tokens) reach_name(token, reached);
  }

  std::set<std::string> contested = operators_among(tokens);
  for (const std::string& token : tokens) {
    const auto is_there = [&](const NamedDecl* decl) {
      return is_library(*decl) || reached.visited.contains(decl);
    };
    if (std::ranges::any_of(catalog.named(token), is_there) ||
        std::ranges::any_of(look_up(*ast.getTranslationUnitDecl(), token), is_there) ||
        find_stand_in(ast, &ast.Idents.get(token)) != nullptr)
      contested.insert(token);
  }
  return std::ranges::none_of(contested, [&](const std::string& name) {
    return std::ranges::any_of(catalog.named(name),
                               [&](const NamedDecl* decl) { return is_missed(*decl, reached); });
  });
}

}  // namespace heddle::imports
