#include "bind.hpp"

#include <clang/AST/Expr.h>
#include <clang/Basic/CharInfo.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>

#include "declarations.hpp"
#include "facts.hpp"
#include "parse.hpp"
#include "pieces.hpp"
#include "types.hpp"
#include "verify.hpp"

namespace heddle::imports {
namespace {

using namespace clang;

constexpr const char* kProbe = "heddle_probe";

/// A macro may have the name of a function or a type, which Heddle means all the same.
std::string without_macros(StringRef code) {
  const auto is_in_name = [](char c) { return isAsciiIdentifierContinue(c); };
  std::string text;
  for (StringRef rest = code; !rest.empty();) {
    rest = rest.drop_until(is_in_name);
    const StringRef name = rest.take_while(is_in_name);
    rest = rest.drop_front(name.size());
    if (isValidAsciiIdentifier(name) && name != "defined") text += "#undef " + name.str() + "\n";
  }
  return text + code.str();
}

/// A device function that makes nothing but the call.
std::string probe_for(const Call& call) {
  std::string text;
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  for (const std::string& type : call.argument_types) {
    if (type.find("__half") != std::string::npos) text += "#include <cuda_fp16.h>\n";
    if (type.find("__nv_bfloat16") != std::string::npos) text += "#include <cuda_bf16.h>\n";
    arguments.push_back("heddle_argument" + std::to_string(arguments.size()));
    parameters.push_back(type + " " + arguments.back());
  }
  // The comma instantiates a template that is returned by reference.
  return text + "__device__\n" +
         without_macros("void " + std::string(kProbe) + "(" + llvm::join(parameters, ", ") +
                        ") { ::" + call.function + "(" + llvm::join(arguments, ", ") + "), 0; }\n");
}

std::string cast_to(const std::string& type, const std::string& value) {
  return "static_cast<" + type + ">(" + value + ")";
}

/// Writes a function that takes a call's arguments apart into scalars, and its result too.
class WrapperWriter {
 public:
  void add_argument(const std::string& type, const std::vector<Member>& members) {
    if (members.front().path.empty()) {
      const std::string input = add_input(members.front().type);
      arguments_.push_back(type == cuda_name_of(members.front().type) ? input
                                                                      : cast_to(type, input));
      return;
    }
    const std::string whole = "argument" + std::to_string(arguments_.size());
    add_line("auto " + whole + " = " + kLibraryNamespace + "::blank<" + type + ">()");
    for (const Member& member : members) {
      const std::string input = add_input(member.type);
      add_line(whole + member.path + " = " +
               (member.cast.empty() ? input : cast_to(member.cast, input)));
    }
    arguments_.push_back(whole);
  }

  void finish(const std::string& function, const std::vector<Member>& results, Binding& binding) {
    add_line("const auto " + std::string(kResultVariable) + " = " + function + "(" +
             llvm::join(arguments_, ", ") + ")");
    std::string returned = "void";
    if (results.size() == 1) {
      returned = cuda_name_of(results[0].type);
      add_line("return " + read(results[0]));
    } else {
      for (std::size_t at = 0; at < results.size(); ++at) {
        const std::string output = "out" + std::to_string(at);
        parameters_.push_back(cuda_name_of(results[at].type) + "& " + output);
        add_line(output + " = " + read(results[at]));
      }
    }
    binding.wrapper_head = "__device__ __forceinline__ " + returned + " ";
    binding.wrapper_tail = "(" + llvm::join(parameters_, ", ") + ") {\n" + body_ + "}\n";
  }

 private:
  std::string add_input(DType type) {
    const std::string name = "in" + std::to_string(parameters_.size());
    parameters_.push_back(cuda_name_of(type) + " " + name);
    return name;
  }

  void add_line(const std::string& statement) { body_ += "  " + statement + ";\n"; }

  static std::string read(const Member& member) {
    const std::string value = kResultVariable + member.path;
    if (!is_float(member.type)) return cast_to(cuda_name_of(member.type), value);
    return size_of(member.type) == 2 ? value + ".stored" : value;
  }

  std::vector<std::string> parameters_;
  std::vector<std::string> arguments_;
  std::string body_;
};

/// The failure, if there is one, continues "the call ...".
Failure write_wrapper(const FunctionDecl& callee, const Request& request, Binding& binding) {
  const ASTContext& ast = callee.getASTContext();
  const auto refuse = [&](const std::string& verb, QualType type) {
    return Failure{verb + " '" + spell(ast, type) + "', which the header does not define",
                   {{binding.place, "declared here"}}};
  };
  WrapperWriter wrapper;
  const std::size_t count = request.call.argument_types.size();
  for (const ParmVarDecl* parameter : callee.parameters().take_front(count)) {
    const std::optional<std::vector<Member>> members = members_of(ast, parameter->getType());
    if (!members) return refuse("takes", parameter->getType());
    wrapper.add_argument(spell(ast, parameter->getType()), *members);
    binding.parameters.push_back(types_of(*members));
  }
  const std::optional<std::vector<Member>> results = members_of(ast, callee.getReturnType());
  if (!results) return refuse("returns", callee.getReturnType());
  wrapper.finish(request.code_namespace + "::" + request.call.function, *results, binding);
  binding.results = types_of(*results);
  return {};
}

Binding bind_probe(const Parsed& parsed, const Request& request) {
  const ASTContext& ast = parsed.ast;
  const std::string name = "'" + request.call.function + "' ";
  const auto* probe = look_up(*ast.getTranslationUnitDecl(), kProbe).find_first<FunctionDecl>();
  const CallExpr* call = probe && probe->hasBody() ? first_call_in(*probe->getBody()) : nullptr;
  if (call == nullptr || call->getDirectCallee() == nullptr) return {{name + "is not a function"}};
  const FunctionDecl& callee = *call->getDirectCallee();
  const Remark declaration{place_of(callee), "declared here"};
  if (is_library(callee))
    return {{name + "of these arguments is the library's, not the header's", {declaration}}};
  if (const std::string obstacle = find_obstacle(callee, probe->getNumParams()); !obstacle.empty())
    return {{name + obstacle, {declaration}}, declaration.place};

  Binding binding{.place = declaration.place};
  Failure failure = write_wrapper(callee, request, binding);
  if (failure.message.empty()) failure = extract_pieces(parsed, *probe, request, binding);
  if (failure.message.empty()) failure = verify_copy(ast, *call, request, binding);
  if (failure.message.empty()) return binding;
  std::erase_if(failure.remarks, [&](const Remark& remark) {
    return remark.place.file.starts_with(request.folder);
  });
  return {{name + failure.message, failure.remarks},
          declaration.place,
          binding.parameters,
          binding.results};
}

}  // namespace

Binding bind_call(const Request& request) {
  Binding binding;
  const Outcome outcome =
      parse_after_headers(request, probe_for(request.call),
                          [&](const Parsed& parsed) { binding = bind_probe(parsed, request); });
  if (outcome.errors.empty()) return binding;
  return {{"'" + request.call.function + "' cannot be called with (" +
               llvm::join(request.call.argument_types, ", ") + ")",
           outcome.errors}};
}

}  // namespace heddle::imports
