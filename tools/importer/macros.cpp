#include "macros.hpp"

#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>

#include "declarations.hpp"
#include "spelling.hpp"

namespace heddle::imports {

using namespace clang;

namespace {

/// For the library's macros that need built-ins which NVRTC lacks. Empty for the others.
std::string portable_value(StringRef macro) {
  const std::string limits = std::string(kLibraryNamespace) + "::numeric_limits";
  if (macro == "INFINITY" || macro == "HUGE_VALF") return limits + "<float>::infinity()";
  if (macro == "HUGE_VAL") return limits + "<double>::infinity()";
  return macro == "NAN" ? limits + "<float>::quiet_NaN()" : "";
}

Macro::Origin origin_of(const SourceManager& sources, SourceLocation location) {
  if (sources.isWrittenInCommandLineFile(location)) return Macro::Origin::command_line;
  const bool is_system = is_library(sources, location) || sources.isWrittenInBuiltinFile(location);
  return is_system ? Macro::Origin::system : Macro::Origin::header;
}

}  // namespace

Macros::Macros(const Parsed& parsed, std::string code_namespace)
    : ast_(parsed.ast),
      sources_(parsed.ast.getSourceManager()),
      preprocessor_(parsed.preprocessor),
      code_namespace_(std::move(code_namespace)) {}

/// Without a definition if the name is no macro there.
Macro Macros::find(StringRef name, SourceLocation use) const {
  Macro macro{.name = name.str()};
  const MacroDirective* directive =
      preprocessor_.getLocalMacroDirectiveHistory(preprocessor_.getIdentifierInfo(name));
  for (; directive != nullptr; directive = directive->getPrevious()) {
    const SourceLocation location = directive->getLocation();
    if (location.isInvalid()) break;                       // It is built in, as `__LINE__` is.
    if (sources_.isWrittenInMainFile(location)) continue;  // It is the probe's.
    if (sources_.isBeforeInTranslationUnit(location, use)) {
      macro.definition = dyn_cast<DefMacroDirective>(directive);
      break;
    }
    macro.end = location;
  }
  if (macro.definition != nullptr)
    macro.origin = origin_of(sources_, macro.definition->getInfo()->getDefinitionLoc());
  return macro;
}

void Macros::follow(StringRef name, bool is_in_system_macro, Use& use, Expansion& expansion) const {
  expansion.tokens.insert(name.str());
  if (!isValidAsciiIdentifier(name, /*AllowDollar=*/true)) return;
  const Macro macro = find(name, use.location);
  if (macro.definition == nullptr) return;
  const bool is_system = macro.origin == Macro::Origin::system;
  // Each compiler has its own `__device__` and the like.
  if (is_system && (name == "assert" || (name.starts_with("__") && !is_in_system_macro))) return;
  if (!use.seen.insert(macro.definition).second) return;
  expansion.macros.emplace(macro.definition, macro);
  for (const Token& token : macro.definition->getInfo()->tokens()) {
    use.pastes |= token.is(tok::hashhash) && !is_system;
    follow(preprocessor_.getSpelling(token), is_system, use, expansion);
  }
}

/// Adds each way to continue `start` with these tokens that some macro's name begins with.
void Macros::paste(const std::string& start, const std::set<std::string>& tokens,
                   std::set<std::string>& starts) {
  if (all_names_.empty()) {
    for (const auto& [name, state] : preprocessor_.macros()) all_names_.emplace(name->getName());
  }
  for (const std::string& token : tokens) {
    const std::string longer = start + token;
    const auto next = all_names_.lower_bound(longer);
    if (next != all_names_.end() && next->starts_with(longer) && starts.insert(longer).second)
      paste(longer, tokens, starts);
  }
}

Expansion Macros::expand(const std::vector<WrittenToken>& text) {
  Expansion expansion;
  std::vector<Use> pasting;
  for (const auto& [name, location] : text) {
    Use use{location};
    follow(name, false, use, expansion);
    if (use.pastes) pasting.push_back(std::move(use));
  }
  // `##` may make the name of any macro that the tokens can spell, and that brings more tokens.
  for (std::size_t count = 0; !pasting.empty() && count < expansion.tokens.size();) {
    count = expansion.tokens.size();
    std::set<std::string> names;
    paste("", expansion.tokens, names);
    std::erase_if(names, [&](const std::string& name) { return !all_names_.contains(name); });
    for (Use& use : pasting) {
      for (const std::string& name : names) follow(name, false, use, expansion);
    }
  }
  return expansion;
}

/// Only the spacing tells `a > ::b` from `A<T>::b` here. A wrong guess does not compile.
std::string Macros::scope_before(const MacroInfo& macro, std::size_t at) const {
  const ArrayRef<Token> tokens = macro.tokens();
  if (tokens[at].isNot(tok::coloncolon) || at + 1 == tokens.size()) return "";
  const std::string before = at > 0 ? preprocessor_.getSpelling(tokens[at - 1]) : "";
  const bool stands_apart = tokens[at].hasLeadingSpace() && !tokens[at + 1].hasLeadingSpace();
  if (may_end_scope(ast_, before) && !stands_apart) return "";
  if (macro.getParameterNum(tokens[at + 1].getIdentifierInfo()) >= 0) return "";
  return new_scope_of(ast_, preprocessor_.getSpelling(tokens[at + 1]), code_namespace_);
}

std::string Macros::spell(const Macro& macro) const {
  const MacroInfo& info = *macro.definition->getInfo();
  const bool is_system = macro.origin == Macro::Origin::system;
  std::string text = "#define " + macro.name;
  if (const std::string value = portable_value(macro.name); is_system && !value.empty())
    return text + " " + value;
  if (info.isFunctionLike()) {
    std::vector<StringRef> parameters;
    for (const IdentifierInfo* parameter : info.params())
      parameters.push_back(parameter->getName());
    if (info.isC99Varargs()) parameters.back() = "";
    text += "(" + llvm::join(parameters, ", ") + (info.isVariadic() ? "...)" : ")");
  }
  for (std::size_t at = 0; at < info.getNumTokens(); ++at) {
    const Token& token = info.tokens()[at];
    if (token.hasLeadingSpace() || at == 0) text += ' ';
    if (!is_system) text += scope_before(info, at);
    text += respell(preprocessor_.getSpelling(token));
  }
  return text;
}

}  // namespace heddle::imports
