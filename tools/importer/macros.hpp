// Finds the macros that some text may expand, and spells their definitions.
#pragma once

#include <clang/Lex/MacroInfo.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "parse.hpp"

namespace heddle::imports {

struct Macro {
  enum class Origin : std::uint8_t { system, command_line, header };

  std::string name;
  Origin origin = Origin::header;
  const clang::DefMacroDirective* definition = nullptr;
  clang::SourceLocation end;  ///< Of the #undef or #define that ends it, if any does.
};

struct Expansion {
  std::map<const clang::MacroDirective*, Macro> macros;
  std::set<std::string> tokens;  ///< Those of the text, and those of the macros.
};

struct WrittenToken {
  llvm::StringRef text;
  clang::SourceLocation location;
};

class Macros {
 public:
  Macros(const Parsed& parsed, std::string code_namespace);

  /// It may give too many, which does no harm, but never too few.
  Expansion expand(const std::vector<WrittenToken>& text);
  /// The #define.
  std::string spell(const Macro& macro) const;

 private:
  /// What the name of a macro leads to at one place.
  struct Use {
    clang::SourceLocation location;
    std::set<const clang::MacroDirective*> seen;
    bool pastes = false;
  };

  Macro find(llvm::StringRef name, clang::SourceLocation use) const;
  void follow(llvm::StringRef name, bool is_in_system_macro, Use& use, Expansion& expansion) const;
  void paste(const std::string& start, const std::set<std::string>& tokens,
             std::set<std::string>& starts);
  std::string scope_before(const clang::MacroInfo& macro, std::size_t at) const;

  const clang::ASTContext& ast_;
  const clang::SourceManager& sources_;
  clang::Preprocessor& preprocessor_;
  std::string code_namespace_;
  std::set<std::string> all_names_;  ///< Read when a macro first pastes.
};

}  // namespace heddle::imports
