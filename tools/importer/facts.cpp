#include "facts.hpp"

#include <clang/AST/DeclCXX.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/ExprConcepts.h>
#include <clang/AST/RecordLayout.h>
#include <clang/Lex/Lexer.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "catalog.hpp"
#include "declarations.hpp"

namespace heddle::imports {
namespace {

using namespace clang;

/// A plain call, not that of an operator or a method, since the stand-ins have other ones.
bool is_library_call(const Expr& expr) {
  if (expr.getStmtClass() != Stmt::CallExprClass) return false;
  const FunctionDecl* callee = cast<CallExpr>(expr).getDirectCallee();
  return callee != nullptr && is_library(*callee);
}

/// Whether only its value matters, and not how that comes about.
bool is_opaque(const Expr& expr) {
  if (const auto* reference = dyn_cast<DeclRefExpr>(&expr)) {
    const ValueDecl& decl = *reference->getDecl();
    return isa<EnumConstantDecl>(decl) || (isa<VarDecl>(decl) && is_library(decl));
  }
  if (is_library_call(expr)) {
    const auto is_text = [](const Expr* part) {
      return isa<StringLiteral>(part->IgnoreImpCasts());
    };
    return llvm::all_of(cast<CallExpr>(expr).arguments(), is_text);
  }
  return isa<IntegerLiteral, FloatingLiteral, CharacterLiteral, CXXBoolLiteralExpr,
             UnaryExprOrTypeTraitExpr, OffsetOfExpr, SizeOfPackExpr, TypeTraitExpr, CXXNoexceptExpr,
             ConceptSpecializationExpr, RequiresExpr, SourceLocExpr>(expr);
}

/// Empty if it is no constant number.
std::string value_of(const ASTContext& ast, const Expr& expr) {
  Expr::EvalResult result;
  if (expr.isValueDependent() || !expr.EvaluateAsRValue(result, ast)) return "";
  if (result.Val.isInt() && expr.getType()->isBooleanType())
    return result.Val.getInt().isZero() ? "false" : "true";
  llvm::SmallString<32> text;
  if (result.Val.isInt()) result.Val.getInt().toString(text);
  if (result.Val.isFloat()) result.Val.getFloat().toString(text);
  return text.empty() ? "" : "the number " + text.str().str();
}

class FactWriter {
 public:
  explicit FactWriter(const ASTContext& ast) : ast_(ast) {}

  std::vector<Fact> write(const CallExpr& call) {
    add_use(*call.getDirectCallee(), call.getDirectCallee()->getLocation());
    for (const Expr* argument : call.arguments()) {
      if (argument->isDefaultArgument()) add_statement(argument);
    }
    for (; !pending_.empty(); pending_.pop_front()) add_definition(*pending_.front());
    return std::move(facts_);
  }

 private:
  void add(std::string text, SourceLocation at, int entity = 0) {
    facts_.push_back({std::move(text), entity, at});
  }

  void add_use(const NamedDecl& decl, SourceLocation at) {
    if (is_library(decl)) return;
    const auto* function = dyn_cast<FunctionDecl>(&decl);
    const auto* constructor = dyn_cast<CXXConstructorDecl>(&decl);
    // The stand-ins copy at other moments than the library does.
    if (function && function->isDefaulted() &&
        !(constructor && constructor->isDefaultConstructor()))
      return;
    const auto* variable = dyn_cast<VarDecl>(&decl);
    if (!isa<FunctionDecl, RecordDecl>(decl) && !(variable && variable->hasGlobalStorage())) {
      if (!decl.isImplicit()) add("'" + plain_name_of(decl) + "'", at);
      return;
    }
    const auto [entry, is_new] = entities_.emplace(decl.getCanonicalDecl(), entities_.size() + 1);
    if (is_new && !isa<RecordDecl>(decl)) pending_.push_back(&decl);
    add("'" + plain_name_of(decl) + "'", at, entry->second);
  }

  void add_type(QualType written, SourceLocation at) {
    const QualType type = written.getNonReferenceType().getCanonicalType().getUnqualifiedType();
    if (const EnumDecl* enumeration = type->getAsEnumDecl()) {
      add_use(*enumeration, at);
      add_type(enumeration->getIntegerType(), at);
    } else if (const RecordDecl* record = type->getAsRecordDecl()) {
      add_use(*record, at);
    } else if (const ConstantArrayType* array = ast_.getAsConstantArrayType(type)) {
      add("an array of " + std::to_string(array->getZExtSize()), at);
      add_type(array->getElementType(), at);
    } else if (type->isPointerType()) {
      add_type(type->getPointeeType(), at);
    } else if (type->isBuiltinType()) {
      add("of type '" + type.getAsString(ast_.getPrintingPolicy()) + "'", at);
    }
  }

  void add_definition(const NamedDecl& decl) {
    if (const auto* function = dyn_cast<FunctionDecl>(&decl)) {
      add_function(function->getDefinition() ? *function->getDefinition() : *function);
    } else if (const auto* variable = dyn_cast<VarDecl>(&decl)) {
      add_type(variable->getType(), variable->getLocation());
      add_statement(variable->getAnyInitializer());
    }
  }

  void add_function(const FunctionDecl& function) {
    for (const ParmVarDecl* parameter : function.parameters())
      add_object(parameter->getType(), parameter->getLocation());
    add_object(function.getReturnType(), function.getLocation());
    if (const auto* constructor = dyn_cast<CXXConstructorDecl>(&function)) {
      for (const CXXCtorInitializer* part : constructor->inits()) add_statement(part->getInit());
    }
    add_statement(function.getBody());
    add("the end of '" + plain_name_of(function) + "'", function.getEndLoc());
  }

  /// A template behind a pointer or a reference may be instantiated in only one of two parses.
  void add_object(QualType type, SourceLocation at) {
    add_type(type, at);
    const CXXRecordDecl* record = ast_.getBaseElementType(type)->getAsCXXRecordDecl();
    if (record != nullptr && record->hasDefinition()) add_layout(*record->getDefinition());
  }

  void add_layout(const CXXRecordDecl& record) {
    if (is_library(record) || record.isLambda() || !laid_out_.insert(&record).second) return;
    const ASTRecordLayout& layout = ast_.getASTRecordLayout(&record);
    add("a structure of " + std::to_string(layout.getSize().getQuantity()) + " bytes, aligned to " +
            std::to_string(layout.getAlignment().getQuantity()),
        record.getLocation());
    for (const CXXBaseSpecifier& base : record.bases())
      add_object(base.getType(), base.getBeginLoc());
    for (const FieldDecl* field : record.fields()) {
      add("a field at bit " + std::to_string(layout.getFieldOffset(field->getFieldIndex())),
          field->getLocation());
      if (field->isBitField()) add_statement(field->getBitWidth());
      add_object(field->getType(), field->getLocation());
    }
    for (const CXXMethodDecl* method : record.methods()) {
      const bool runs_unnamed = method->isVirtual() || isa<CXXDestructorDecl>(method);
      if (runs_unnamed && !record.getTemplateInstantiationPattern())
        add_use(*method, method->getLocation());
    }
  }

  void add_local(const Decl& decl) {
    if (const auto* variable = dyn_cast<VarDecl>(&decl))
      add_object(variable->getType(), variable->getLocation());
    const auto* whole = dyn_cast<DecompositionDecl>(&decl);
    if (whole == nullptr) return;
    for (const BindingDecl* part : whole->flat_bindings()) {
      add_type(part->getType(), part->getLocation());
      const VarDecl* holder = part->getHoldingVar();
      if (holder != nullptr && !binds_library_class(*part)) add_statement(holder->getInit());
    }
  }

  void add_statement(const Stmt* statement) {
    if (statement == nullptr) return;
    if (const auto* expr = dyn_cast<Expr>(statement); expr && !add_expression(*expr)) return;
    if (const auto* declaration = dyn_cast<DeclStmt>(statement)) {
      for (const Decl* decl : declaration->decls()) add_local(*decl);
    }
    const auto* choice = dyn_cast<IfStmt>(statement);
    const auto taken = choice ? choice->getNondiscardedCase(ast_) : std::nullopt;
    for (const Stmt* child : statement->children()) {
      const bool is_branch = taken && (child == choice->getThen() || child == choice->getElse());
      if (!is_branch || child == *taken) add_statement(child);
    }
  }

  /// Gives whether its children matter too.
  bool add_expression(const Expr& expr) {
    const SourceLocation at = expr.getExprLoc();
    if (is_assertion(expr) || isa<PredefinedExpr>(expr)) return false;
    if (const std::string value = is_opaque(expr) ? value_of(ast_, expr) : ""; !value.empty()) {
      add(value, at);
      return false;
    }
    if (const auto* lambda = dyn_cast<LambdaExpr>(&expr)) {
      for (const Expr* capture : lambda->capture_inits()) add_statement(capture);
      if (!lambda->isGenericLambda()) add_use(*lambda->getCallOperator(), at);
      return false;
    }
    if (const NamedDecl* decl = named_by(expr)) add_use(*decl, at);
    if (const auto* text = dyn_cast<StringLiteral>(&expr))
      add("the text \"" + text->getBytes().str() + "\"", at);
    if (isa<ExplicitCastExpr, CXXScalarValueInitExpr, CXXTemporaryObjectExpr>(expr) ||
        is_library_call(expr))
      add_object(expr.getType(), at);
    add_statement(implied_by(expr));
    return true;
  }

  static const NamedDecl* named_by(const Expr& expr) {
    if (const auto* reference = dyn_cast<DeclRefExpr>(&expr)) return reference->getDecl();
    if (const auto* member = dyn_cast<MemberExpr>(&expr)) return member->getMemberDecl();
    if (const auto* made = dyn_cast<CXXConstructExpr>(&expr)) return made->getConstructor();
    if (const auto* made = dyn_cast<CXXInheritedCtorInitExpr>(&expr)) return made->getConstructor();
    return nullptr;
  }

  /// What it evaluates that is not among its children.
  static const Expr* implied_by(const Expr& expr) {
    if (const auto* argument = dyn_cast<CXXDefaultArgExpr>(&expr))
      return is_library(*argument->getParam()) ? nullptr : argument->getExpr();
    if (const auto* field = dyn_cast<CXXDefaultInitExpr>(&expr))
      return is_library(*field->getField()) ? nullptr : field->getExpr();
    const auto* list = dyn_cast<InitListExpr>(&expr);
    return list != nullptr ? list->getArrayFiller() : nullptr;
  }

  bool is_assertion(const Expr& expr) const {
    if (!isa<ParenExpr>(expr) || !expr.getBeginLoc().isMacroID()) return false;
    const StringRef macro = Lexer::getImmediateMacroName(
        expr.getBeginLoc(), ast_.getSourceManager(), ast_.getLangOpts());
    return expr.getType()->isVoidType() && (macro == "assert" || macro == "HEDDLE_SKIP_ASSERT");
  }

  const ASTContext& ast_;
  std::vector<Fact> facts_;
  std::map<const Decl*, int> entities_;
  std::set<const Decl*> laid_out_;
  std::deque<const NamedDecl*> pending_;
};

}  // namespace

const CallExpr* first_call_in(const Stmt& statement) {
  if (statement.getStmtClass() == Stmt::CallExprClass) return cast<CallExpr>(&statement);
  for (const Stmt* child : statement.children()) {
    if (const CallExpr* call = child ? first_call_in(*child) : nullptr) return call;
  }
  return nullptr;
}

std::vector<Fact> facts_of(const ASTContext& ast, const CallExpr& call) {
  return FactWriter(ast).write(call);
}

}  // namespace heddle::imports
