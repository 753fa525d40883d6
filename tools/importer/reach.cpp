#include "reach.hpp"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclFriend.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/ExprConcepts.h>
#include <clang/AST/TypeLoc.h>

#include <algorithm>
#include <deque>

#include "declarations.hpp"
#include "types.hpp"

namespace heddle::imports {
namespace {

using namespace clang;

std::string quoted_name(const NamedDecl& decl) {
  return "'" + decl.getQualifiedNameAsString() + "'";
}

/// What an instance or a specialization cannot be declared without.
const Decl* primary_template_of(const Decl* decl) {
  if (const auto* function = dyn_cast<FunctionDecl>(decl)) return function->getPrimaryTemplate();
  if (const auto* record = dyn_cast<ClassTemplateSpecializationDecl>(decl))
    return record->getSpecializedTemplate();
  if (const auto* variable = dyn_cast<VarTemplateSpecializationDecl>(decl))
    return variable->getSpecializedTemplate();
  return nullptr;
}

/// Whether leaving it out would quietly put the compiler's own version in its place.
bool replaces_default(const Decl& member) {
  const auto* method = dyn_cast<CXXMethodDecl>(&member);
  if (method == nullptr) return false;
  const auto* constructor = dyn_cast<CXXConstructorDecl>(method);
  if (constructor != nullptr) return constructor->isCopyOrMoveConstructor();
  return method->isCopyAssignmentOperator() || method->isMoveAssignmentOperator();
}

/// Whether it is a function like `std::min`, for a class.
bool compares_classes(const NamedDecl& decl) {
  const auto* function = dyn_cast<FunctionDecl>(&decl);
  return function != nullptr && function->getPrimaryTemplate() != nullptr &&
         !function->getReturnType().getNonReferenceType()->isBuiltinType();
}

/// Whether the function looks at other threads, which Heddle arranges as it likes.
bool is_collective(StringRef name) {
  return name.starts_with("__sync") || name.ends_with("_sync") || name == "__activemask";
}

bool is_std(const NamespaceDecl& space) { return is_library(space) && space.getName() == "std"; }

/// The outermost namespace of `std` that holds it, as `numbers` holds `pi`, or else itself.
/// Null if it is in another library's namespace.
const NamedDecl* name_in_library(const NamedDecl& decl) {
  const NamedDecl* outermost = &decl;
  for (const DeclContext* scope = decl.getDeclContext(); scope; scope = scope->getParent()) {
    const auto* space = dyn_cast<NamespaceDecl>(scope);
    if (space == nullptr || space->isInline()) continue;
    if (is_std(*space)) return outermost;
    outermost = space;
  }
  return outermost == &decl ? &decl : nullptr;
}

/// The same in every call. A name alone would not tell apart the statics of a template's instances.
std::string identity_of(const VarDecl& variable) {
  const ASTContext& ast = variable.getASTContext();
  std::string text =
      variable.getCanonicalDecl()->getLocation().printToString(ast.getSourceManager());
  llvm::raw_string_ostream stream(text);
  variable.getNameForDiagnostic(stream, ast.getPrintingPolicy(), false);
  for (const DeclContext* scope = variable.getDeclContext(); scope; scope = scope->getParent()) {
    if (const auto* named = dyn_cast<NamedDecl>(scope))
      named->getNameForDiagnostic(stream, ast.getPrintingPolicy(), false);
  }
  return text;
}

class Walker : public ConstDynamicRecursiveASTVisitor {
 public:
  Walker(const ASTContext& ast, Reached& reached) : ast_(ast), reached_(reached) {
    ShouldVisitImplicitCode = true;
    ShouldWalkTypesOfTypeLocs = false;
  }

  /// Like the functions that visit, it gives true, so that the traversal goes on.
  bool use(const Decl* decl, SourceLocation at) {
    if (decl == nullptr || decl->isTemplateParameter()) return true;
    // The library's default arguments are its own affair.
    if (at.isValid() && is_library(ast_.getSourceManager(), at) && is_library(*decl)) return true;
    if (const auto* function = dyn_cast<FunctionDecl>(decl)) check_function(*function, at);
    if (is_library(*decl)) {
      if (const auto* named = dyn_cast<NamedDecl>(decl)) use_library(*named, at);
      return true;
    }
    if (const auto* variable = dyn_cast<VarDecl>(decl)) check_variable(*variable, at);
    if (reached_.visited.insert(decl).second) pending_.push_back(decl);
    return true;
  }

  void finish() {
    for (; !pending_.empty(); pending_.pop_front()) explore(pending_.front());
    for (const Decl* decl : std::exchange(doubtful_, {})) reach_if_possible(*decl, reached_);
  }

  void use_directives(const DeclContext& scope) {
    for (const UsingDirectiveDecl* directive : scope.using_directives()) {
      const NamespaceDecl& space = *directive->getNominatedNamespace();
      if (directive->isImplicit() || is_library(*directive)) continue;
      if (is_std(space) || !is_library(space)) use(directive, {});
    }
  }

  bool VisitDeclRefExpr(const DeclRefExpr* expr) override {
    return use_as_found(expr->getFoundDecl(), expr->getDecl(), expr->getLocation());
  }
  bool VisitMemberExpr(const MemberExpr* expr) override {
    return use_as_found(expr->getFoundDecl().getDecl(), expr->getMemberDecl(), expr->getExprLoc());
  }
  bool VisitCXXConstructExpr(const CXXConstructExpr* expr) override {
    return use(expr->getConstructor(), expr->getLocation());
  }
  bool VisitCXXInheritedCtorInitExpr(const CXXInheritedCtorInitExpr* expr) override {
    return use(expr->getConstructor(), expr->getLocation());
  }
  bool VisitConceptReference(const ConceptReference* reference) override {
    return use(reference->getNamedConcept(), reference->getLocation());
  }
  bool VisitCXXThrowExpr(const CXXThrowExpr* expr) override {
    return fail("throws an exception", expr->getThrowLoc());
  }
  bool VisitVarDecl(const VarDecl* variable) override {
    if (!variable->hasAttr<CUDASharedAttr>()) return true;
    return fail("uses shared memory", variable->getLocation());
  }

  /// A template's text must find the names that it spells, even where no instance calls them.
  bool VisitOverloadExpr(const OverloadExpr* expr) override {
    doubtful_.insert(doubtful_.end(), expr->decls_begin(), expr->decls_end());
    return note_dependent(expr->getName());
  }
  bool VisitCXXDependentScopeMemberExpr(const CXXDependentScopeMemberExpr* expr) override {
    return note_dependent(expr->getMember());
  }
  bool VisitDependentScopeDeclRefExpr(const DependentScopeDeclRefExpr* expr) override {
    return note_dependent(expr->getDeclName());
  }
  bool VisitBinaryOperator(const BinaryOperator* expr) override {
    return !expr->isTypeDependent() ||
           note_dependent(BinaryOperator::getOverloadedOperator(expr->getOpcode()));
  }
  bool VisitUnaryOperator(const UnaryOperator* expr) override {
    return !expr->isTypeDependent() ||
           note_dependent(UnaryOperator::getOverloadedOperator(expr->getOpcode()));
  }
  bool VisitCXXFoldExpr(const CXXFoldExpr* expr) override {
    return note_dependent(BinaryOperator::getOverloadedOperator(expr->getOperator()));
  }
  bool VisitExpr(const Expr* expr) override {
    const auto* size = dyn_cast<UnaryExprOrTypeTraitExpr>(expr);
    reached_.has_questions |=
        isa<RequiresExpr, TypeTraitExpr, CXXNoexceptExpr>(expr) ||
        (size != nullptr && !size->isArgumentType() && size->isInstantiationDependent());
    return true;
  }
  bool VisitUsingDecl(const UsingDecl* decl) override {
    doubtful_.insert(doubtful_.end(), decl->shadow_begin(), decl->shadow_end());
    return true;
  }
  bool VisitUsingDirectiveDecl(const UsingDirectiveDecl* decl) override {
    return use(decl->getNominatedNamespaceAsWritten(), decl->getIdentLocation());
  }
  bool VisitNamespaceAliasDecl(const NamespaceAliasDecl* decl) override {
    return use(decl->getAliasedNamespace(), decl->getTargetNameLoc());
  }

  bool TraverseNestedNameSpecifierLoc(NestedNameSpecifierLoc qualifier) override {
    const NestedNameSpecifier name = qualifier.getNestedNameSpecifier();
    if (name && qualifier.getBeginLoc().isValid())
      reached_.qualifiers.insert(ast_.getSourceManager().getSpellingLoc(qualifier.getBeginLoc()));
    if (name && name.getKind() == NestedNameSpecifier::Kind::Namespace) {
      const NamespaceBaseDecl* space = name.getAsNamespaceAndPrefix().Namespace;
      if (!is_library(*space)) use(space, qualifier.getBeginLoc());
    }
    return ConstDynamicRecursiveASTVisitor::TraverseNestedNameSpecifierLoc(qualifier);
  }

  /// The stand-in for a pair needs no `std::get`.
  bool TraverseBindingDecl(const BindingDecl* binding) override {
    return binds_library_class(*binding) ||
           ConstDynamicRecursiveASTVisitor::TraverseBindingDecl(binding);
  }

  bool TraverseTemplateName(TemplateName name) override {
    const TemplateDecl* decl = name.getAsTemplateDecl();
    if (decl != nullptr && !is_library(*decl)) use(decl, {});
    return ConstDynamicRecursiveASTVisitor::TraverseTemplateName(name);
  }

  bool VisitTypeLoc(TypeLoc written) override {
    const Type* type = written.getTypePtr();
    const SourceLocation at = written.getBeginLoc();
    if (const auto* alias = dyn_cast<TypedefType>(type)) use(alias->getDecl(), at);
    if (const auto* alias = dyn_cast<UsingType>(type)) use(alias->getDecl(), at);
    if (const auto* tag = dyn_cast<TagType>(type)) use(tag->getDecl(), at);
    if (const auto* instance = dyn_cast<TemplateSpecializationType>(type)) {
      use(instance->getTemplateName().getAsTemplateDecl(), at);
      note_dependent(instance->getTemplateName());
    }
    if (const auto* member = dyn_cast<DependentNameType>(type)) {
      note_dependent(member->getIdentifier());
      reached_.has_questions = true;
    }
    reached_.has_questions |= isa<DecltypeType>(type) && type->isInstantiationDependentType();
    if (const auto* deduced = dyn_cast<DeducedTemplateSpecializationType>(type))
      use(deduced->getTemplateName().getAsTemplateDecl(), at);
    const TagDecl* meant = type->getAsTagDecl();
    return meant == nullptr || is_library(*meant) || use(meant, at);
  }

 private:
  bool fail(const std::string& message, SourceLocation at, const Decl* culprit = nullptr) {
    if (!reached_.failure.message.empty()) return true;
    reached_.failure.message = message;
    if (at.isValid())
      reached_.failure.remarks.push_back(
          {place_of(ast_.getSourceManager(), at), "it does so here"});
    if (culprit != nullptr && !is_library(*culprit))
      reached_.failure.remarks.push_back({place_of(*culprit), "declared here"});
    return true;
  }

  bool note_dependent(DeclarationName name) {
    reached_.dependent_names.insert(name.getAsString());
    return true;
  }
  bool note_dependent(OverloadedOperatorKind kind) {
    return kind == OO_None || note_dependent(ast_.DeclarationNames.getCXXOperatorName(kind));
  }
  void note_dependent(TemplateName name) {
    const DependentTemplateName* member = name.getAsDependentTemplateName();
    if (member == nullptr || member->getName().getIdentifier() == nullptr) return;
    note_dependent(member->getName().getIdentifier());
    reached_.has_questions = true;
  }

  /// A using-declaration is needed along with what it finds, but not with all else that it could.
  bool use_as_found(const NamedDecl* found, const NamedDecl* meant, SourceLocation at) {
    if (found != nullptr && isa<UsingShadowDecl>(found)) use(found, at);
    return use(meant, at);
  }

  void check_function(const FunctionDecl& function, SourceLocation at) {
    // These only steer overloads and deduction.
    if (function.isDeleted() || isa<CXXDeductionGuideDecl>(function)) return;
    if (!runs_on_device(function)) {
      fail("calls the host function " + quoted_name(function), at, &function);
    } else if (!is_library(function) && !function.isImplicit() &&
               !cast<FunctionDecl>(pattern_of(&function))->isDefined() && function.isUsed()) {
      fail("needs " + quoted_name(function) + ", which the header does not define", at, &function);
    }
  }

  /// Each compiled program has its own copy, which the host cannot reach.
  void check_variable(const VarDecl& variable, SourceLocation at) {
    if (!variable.hasGlobalStorage() || variable.isStaticLocal()) return;
    const Expr* value = cast<VarDecl>(pattern_of(&variable))->getAnyInitializer();
    const auto* construction = dyn_cast_or_null<CXXConstructExpr>(value);
    const bool is_unset = value == nullptr || (construction && construction->getNumArgs() == 0 &&
                                               !variable.getType().isConstQualified());
    if (is_unset) {
      fail("uses " + quoted_name(variable) + ", which gets no value in the header", at, &variable);
    } else if (!variable.getType().isConstant(ast_) && !variable.isConstexpr() &&
               !variable.hasAttr<CUDADeviceAttr>() && !variable.hasAttr<CUDAConstantAttr>()) {
      fail("uses the host variable " + quoted_name(variable), at, &variable);
    }
  }

  void count_constant_bytes(const VarDecl& variable) {
    const QualType type = variable.getType();
    if (!has_written<CUDAConstantAttr>(variable) || variable.isTemplated() ||
        type->isIncompleteType())
      return;
    const CharUnits bytes = ast_.getTypeSizeInChars(type);
    const CharUnits padding = ast_.getDeclAlign(&variable) - CharUnits::One();
    reached_.constant_bytes[identity_of(variable)] = (bytes + padding).getQuantity();
  }

  void use_library(const NamedDecl& decl, SourceLocation at) {
    // Its class is checked where that is named.
    if (decl.isCXXClassMember()) return;
    if (const auto* space = dyn_cast<NamespaceDecl>(&decl); space && is_std(*space)) return;
    const NamedDecl* outermost = name_in_library(decl);
    const NamedDecl* stand_in = outermost ? find_stand_in(ast_, outermost->getDeclName()) : nullptr;
    const bool is_global = decl.getDeclContext()->getRedeclContext()->isTranslationUnit();
    const std::string name = decl.getNameAsString();
    const auto* alias = dyn_cast<TypedefNameDecl>(&decl);
    if (is_global && decl.getAsFunction() != nullptr) keep_visible(name, stand_in != nullptr);

    if (stand_in != nullptr) {
      if (compares_classes(decl)) {
        reached_.dependent_names.insert("operator<");
        reached_.has_questions = true;
      }
      reached_.needs_half_types |= place_of(*stand_in).file.ends_with("imported_half.cuh");
    } else if (is_global && alias != nullptr && alias->getUnderlyingType()->isBuiltinType()) {
      reached_.preamble.insert("using " + name + " = " + spell(ast_, alias->getUnderlyingType()) +
                               ";");
    } else if (is_global && is_predeclared(decl) && (isa<VarDecl>(decl) || is_collective(name))) {
      if (name != "warpSize")
        fail("uses '" + name + "', so it depends on more than its arguments", at);
    } else if (!is_global || !is_predeclared(decl) || isa<EnumConstantDecl>(decl)) {
      fail("uses " + quoted_name(decl) + ", a part of the library that kernels lack", at);
    }
  }

  /// The user's global functions move into a namespace, where they would hide the library's.
  void keep_visible(const std::string& name, bool has_stand_in) {
    const auto is_own = [](const NamedDecl* decl) { return !is_library(*decl); };
    if (std::ranges::none_of(look_up(*ast_.getTranslationUnitDecl(), name), is_own)) return;
    reached_.preamble.insert("using " + std::string(has_stand_in ? kLibraryNamespace : "") +
                             "::" + name + ";");
  }

  void explore(const Decl* decl) {
    if (const auto* variable = dyn_cast<VarDecl>(decl)) count_constant_bytes(*variable);
    if (const auto* shadow = dyn_cast<UsingShadowDecl>(decl)) {
      use(shadow->getIntroducer(), {});
      if (!is_library(*shadow->getTargetDecl())) use(shadow->getTargetDecl(), {});
      return;
    }
    if (const auto* space = dyn_cast<NamespaceDecl>(decl)) {
      reached_.kept.insert(space->getFirstDecl());
      use_scope_of(*space);
      use_directives(*space);
      return;
    }
    // Other local declarations are traversed with their function.
    if (decl->getParentFunctionOrMethod() != nullptr && !isa<FunctionDecl>(decl)) return;
    use_scope_of(*decl);
    use(pattern_of(decl), {});
    use(primary_template_of(decl), {});
    use(decl->getDescribedTemplate(), {});
    for (const Decl* redeclaration : decl->redecls()) use(redeclaration, {});
    reached_.kept.insert(decl);
    if (const auto* function = dyn_cast<FunctionDecl>(decl))
      reached_.called_names.insert(plain_name_of(*function));
    explore_contents(*decl);
  }

  void use_scope_of(const Decl& decl) {
    for (const DeclContext* scope : {decl.getDeclContext(), decl.getLexicalDeclContext()}) {
      while (isa<LinkageSpecDecl>(scope)) scope = scope->getParent();
      const Decl* owner = cast<Decl>(scope);
      if (!scope->isTranslationUnit() && !is_library(*owner)) use(owner, {});
    }
    // A member of an instance is known in the template only by its name.
    const auto* record = dyn_cast<CXXRecordDecl>(decl.getDeclContext());
    const auto* alias = dyn_cast<TypedefNameDecl>(&decl);
    if (record == nullptr || alias == nullptr) return;
    for (const NamedDecl* written :
         look_up(*cast<DeclContext>(pattern_of(record)), alias->getName()))
      use(written, {});
  }

  void explore_contents(const Decl& decl) {
    if (const auto* generic = dyn_cast<TemplateDecl>(&decl)) return explore_template(*generic);
    const auto* record = dyn_cast<CXXRecordDecl>(&decl);
    if (record == nullptr) {
      TraverseDecl(&decl);
      return;
    }
    use(record->getTypedefNameForAnonDecl(), {});
    if (const auto* instance = dyn_cast<ClassTemplateSpecializationDecl>(record)) {
      if (const ASTTemplateArgumentListInfo* written = instance->getTemplateArgsAsWritten()) {
        for (const TemplateArgumentLoc& argument : written->arguments())
          TraverseTemplateArgumentLoc(argument);
      }
    }
    if (const auto* partial = dyn_cast<ClassTemplatePartialSpecializationDecl>(record))
      explore_parameters(*partial->getTemplateParameters());
    TraverseNestedNameSpecifierLoc(record->getQualifierLoc());
    for (const Attr* attribute : record->attrs()) TraverseAttr(attribute);
    if (!record->isThisDeclarationADefinition()) return;
    for (const CXXBaseSpecifier& base : record->bases()) TraverseCXXBaseSpecifier(base);
    for (const Decl* member : written_in(*record)) {
      if (!is_optional_member(*member)) use(member, {});
      // Templates name these through types that are not known yet.
      if (isa<TypedefNameDecl, VarDecl, EnumDecl>(member) || replaces_default(*member))
        doubtful_.push_back(member);
    }
  }

  void explore_parameters(const TemplateParameterList& parameters) {
    for (const NamedDecl* parameter : parameters) TraverseDecl(parameter);
    TraverseStmt(parameters.getRequiresClause());
  }

  /// A specialization or a deduction guide may decide an overload and leave no trace in the code,
  /// so all are kept.
  void explore_template(const TemplateDecl& generic) {
    explore_parameters(*generic.getTemplateParameters());
    if (const auto* condition = dyn_cast<ConceptDecl>(&generic))
      TraverseStmt(condition->getConstraintExpr());
    use(generic.getTemplatedDecl(), {});
    if (!isa<ClassTemplateDecl, VarTemplateDecl>(generic)) return;
    for (const NamedDecl* namesake : reached_.catalog->named(plain_name_of(generic))) {
      const auto* guide = dyn_cast<CXXDeductionGuideDecl>(&subject_of(*namesake));
      const Decl* primary = guide ? guide->getDeducedTemplate() : primary_template_of(namesake);
      if (declaresSameEntity(primary, &generic)) doubtful_.push_back(namesake);
    }
  }

  const ASTContext& ast_;
  Reached& reached_;
  std::deque<const Decl*> pending_;
  std::vector<const Decl*> doubtful_;  ///< The code may need these, and does without if it can.
};

}  // namespace

void reach_from(const FunctionDecl& caller, Reached& reached) {
  Walker walker(caller.getASTContext(), reached);
  walker.TraverseDecl(&caller);
  walker.use_directives(*caller.getTranslationUnitDecl());
  walker.finish();
}

void reach_if_possible(const Decl& decl, Reached& reached) {
  if (reached.visited.contains(&decl) || !reached.failure.message.empty()) return;
  Reached trial = reached;
  Walker walker(decl.getASTContext(), trial);
  walker.use(&decl, {});
  walker.finish();
  if (trial.failure.message.empty()) reached = std::move(trial);
}

bool is_optional_member(const Decl& member) {
  if (const auto* method = dyn_cast<CXXMethodDecl>(&member))
    return !method->isVirtual() && !isa<CXXDestructorDecl>(method);
  if (const auto* befriended = dyn_cast<FriendDecl>(&member)) {
    const NamedDecl* decl = befriended->getFriendDecl();
    return decl != nullptr && decl->getAsFunction() != nullptr;
  }
  if (const auto* record = dyn_cast<RecordDecl>(&member)) return record->getIdentifier() != nullptr;
  return !isa<FieldDecl, AccessSpecDecl>(member);
}

}  // namespace heddle::imports
