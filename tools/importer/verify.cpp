#include "verify.hpp"

#include <algorithm>

#include "declarations.hpp"
#include "facts.hpp"
#include "parse.hpp"

namespace heddle::imports {
namespace {

using namespace clang;

constexpr const char* kWrapper = "heddle_wrapper";

std::string source_of(const Request& request, const Binding& binding) {
  std::string text =
      "namespace " + std::string(kLibraryNamespace) + "::" + request.code_namespace + " {\n";
  for (const Piece& piece : binding.pieces) text += piece.text + "\n";
  for (const std::string& macro : binding.macros) text += "#undef " + macro + "\n";
  return text + binding.wrapper_head + kWrapper + binding.wrapper_tail + "}\n";
}

std::vector<Fact> facts_of_wrapper(const ASTContext& ast, const Request& request) {
  const DeclContext* scope = ast.getTranslationUnitDecl();
  for (const char* inner : {kLibraryNamespace, request.code_namespace.c_str()})
    scope = look_up(*scope, inner).find_first<NamespaceDecl>();
  const auto* wrapper = look_up(*scope, kWrapper).find_first<FunctionDecl>();
  if (wrapper == nullptr) return {};
  for (const Decl* decl : wrapper->decls()) {
    const auto* variable = dyn_cast<VarDecl>(decl);
    if (variable == nullptr || variable->getName() != kResultVariable) continue;
    const CallExpr* call = first_call_in(*variable->getInit());
    if (call != nullptr && call->getDirectCallee() != nullptr) return facts_of(ast, *call);
  }
  return {};
}

std::string describe_change(const Fact& original, const Fact* copied) {
  if (copied == nullptr) return "the copy lacks this";
  if (copied->text == original.text) return "in the copy, this is another " + original.text;
  return "this is " + original.text + ", but in the copy " + copied->text;
}

}  // namespace

Failure verify_copy(const ASTContext& ast, const CallExpr& call, const Request& request,
                    const Binding& binding) {
  const Remark declaration{binding.place, "declared here"};
  std::vector<Fact> copied;
  Outcome outcome = parse_without_headers(
      request, source_of(request, binding),
      [&](const Parsed& parsed) { copied = facts_of_wrapper(parsed.ast, request); });
  if (!outcome.errors.empty()) {
    outcome.errors.insert(outcome.errors.begin(), declaration);
    return {"does not compile once it is copied out of its header", outcome.errors};
  }

  const std::vector<Fact> original = facts_of(ast, call);
  const auto [ours, theirs] = std::ranges::mismatch(
      original, copied,
      [](const Fact& a, const Fact& b) { return a.text == b.text && a.entity == b.entity; });
  if (ours == original.end() && theirs == copied.end()) return {};
  Failure failure{"would mean something else once it is copied out of its header"};
  if (ours != original.end()) {
    failure.remarks.push_back(
        {place_of(ast.getSourceManager(), ours->location),
         describe_change(*ours, theirs != copied.end() ? &*theirs : nullptr)});
  }
  failure.remarks.push_back(declaration);
  return failure;
}

}  // namespace heddle::imports
