#include "types.hpp"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclCXX.h>

#include <algorithm>

#include "declarations.hpp"

namespace heddle::imports {
namespace {

using namespace clang;

constexpr std::size_t kMostMembers = 64;

std::optional<DType> integer_type(std::uint64_t bits, bool is_signed) {
  switch (bits) {
    case 8: return is_signed ? DType::i8 : DType::u8;
    case 16: return is_signed ? DType::i16 : DType::u16;
    case 32: return is_signed ? DType::i32 : DType::u32;
    case 64: return is_signed ? DType::i64 : DType::u64;
    default: return std::nullopt;
  }
}

std::optional<DType> scalar_type(const ASTContext& ast, QualType type) {
  if (type->isBooleanType()) return DType::boolean;
  if (type->isSpecificBuiltinType(BuiltinType::Float)) return DType::f32;
  if (type->isSpecificBuiltinType(BuiltinType::Double)) return DType::f64;
  if (type->isIntegralOrEnumerationType())
    return integer_type(ast.getTypeSize(type), type->isSignedIntegerOrEnumerationType());
  const CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (record == nullptr || !is_library(*record)) return std::nullopt;
  if (record->getName() == "__half") return DType::f16;
  if (record->getName() == "__nv_bfloat16") return DType::bf16;
  return std::nullopt;
}

/// Whether its fields are all that there is to it.
bool is_plain(const CXXRecordDecl& record) {
  if (!record.hasDefinition() || record.isUnion()) return false;
  if (is_library(record))
    return record.getDeclContext()->isTranslationUnit() || record.getName() == "pair";
  return record.isTriviallyCopyable() && record.getNumBases() == 0;
}

bool add_members(const ASTContext& ast, QualType type, const std::string& path,
                 std::vector<Member>& members) {
  if (const std::optional<DType> scalar = scalar_type(ast, type)) {
    members.push_back({*scalar, path, type->isBuiltinType() ? "" : spell(ast, type)});
    return members.size() <= kMostMembers;
  }
  if (const ConstantArrayType* array = ast.getAsConstantArrayType(type)) {
    for (std::uint64_t at = 0; at < array->getZExtSize(); ++at) {
      const std::string element = path + "[" + std::to_string(at) + "]";
      if (!add_members(ast, array->getElementType(), element, members)) return false;
    }
    return true;
  }
  const CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (record == nullptr || !is_plain(*record)) return false;
  return std::ranges::all_of(record->fields(), [&](const FieldDecl* field) {
    const bool is_open = field->getAccess() == AS_public && field->getIdentifier() != nullptr &&
                         !field->getType().isConstQualified();
    const std::string inner = path + "." + field->getNameAsString();
    if (!is_open || !add_members(ast, field->getType(), inner, members)) return false;
    if (field->isBitField()) members.back().is_bit_field = true;
    return true;
  });
}

/// What is wrong with a type that would pass between the two languages, if anything.
std::string type_obstacle(const ASTContext& ast, QualType written) {
  const QualType type = written.getNonReferenceType();
  const std::string quoted = "'" + written.getAsString(ast.getPrintingPolicy()) + "'";
  if (type->isPointerType() || type->isArrayType()) return "a pointer, " + quoted;
  if (type->isDependentType() || type->isUndeducedType() || members_of(ast, type)) return "";
  // A template that nothing has used yet has no fields to look at.
  if (type->isRecordType() && type->isIncompleteType()) return "";
  return quoted + ", which is neither a number nor a plain structure of numbers";
}

std::string parameter_obstacle(const ASTContext& ast, QualType type) {
  if (type->isLValueReferenceType() && !type.getNonReferenceType().isConstQualified())
    return "a reference that it may change, '" + type.getAsString(ast.getPrintingPolicy()) + "'";
  if (!type->isDependentType()) {
    for (const Member& member : members_of(ast, type).value_or(std::vector<Member>())) {
      if (!member.is_bit_field) continue;
      return "'" + spell(ast, type) + "', whose bit-field '" + member.path.substr(1) +
             "' would cut a number short";
    }
  }
  return type_obstacle(ast, type);
}

}  // namespace

std::optional<std::vector<Member>> members_of(const ASTContext& ast, QualType type) {
  std::vector<Member> members;
  type = type.getNonReferenceType();
  if (type->isArrayType() || !add_members(ast, type, "", members) || members.empty())
    return std::nullopt;
  return members;
}

std::vector<DType> types_of(const std::vector<Member>& members) {
  std::vector<DType> types;
  for (const Member& member : members) types.push_back(member.type);
  return types;
}

std::string spell(const ASTContext& ast, QualType type) {
  PrintingPolicy policy = ast.getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  return type.getNonReferenceType().getCanonicalType().getUnqualifiedType().getAsString(policy);
}

std::string find_obstacle(const FunctionDecl& function, unsigned argument_count) {
  const ASTContext& ast = function.getASTContext();
  if (function.hasAttr<CUDAGlobalAttr>()) return "is a kernel, not a __device__ function";
  if (!runs_on_device(function)) return "is a host function; it needs __device__";
  if (!function.isDefined() && !function.isTemplateInstantiation())
    return "is only declared; the header must define it";
  if (function.isConsteval()) return "is consteval";
  if (function.isVariadic()) return "takes '...'";
  if (const auto* method = dyn_cast<CXXMethodDecl>(&function); method && method->isInstance())
    return "is a member function that is not static";
  for (const ParmVarDecl* parameter : function.parameters().take_front(argument_count)) {
    const std::string obstacle = parameter_obstacle(ast, parameter->getType());
    if (!obstacle.empty()) return "takes " + obstacle;
  }
  if (function.getReturnType()->isVoidType()) return "returns nothing";
  const std::string obstacle = type_obstacle(ast, function.getReturnType());
  return obstacle.empty() ? "" : "returns " + obstacle;
}

}  // namespace heddle::imports
