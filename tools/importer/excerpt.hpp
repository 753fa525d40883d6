// Copies stretches of a header, with their layout and the comments inside them.
#pragma once

#include <clang/AST/Decl.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "import/protocol.hpp"
#include "macros.hpp"
#include "parse.hpp"
#include "reach.hpp"

namespace heddle::imports {

/// The first number of a piece's order.
enum Section : std::uint8_t { system_macros, command_line_macros, preamble, headers };

struct Span {
  clang::FileID file;
  unsigned begin = 0;
  unsigned end = 0;

  bool holds(const Span& other) const {
    return file == other.file && begin <= other.begin && other.end <= end;
  }
};

/// Words to put before the tokens at these offsets.
using Insertions = std::map<unsigned, std::string>;

class Excerpts {
 public:
  Excerpts(const Parsed& parsed, std::string code_namespace, Macros& known_macros,
           const Reached& reached);

  /// With its attributes and its semicolon, and the whole of any macro that it starts or ends in.
  Span span_of(const clang::Decl& decl) const;

  /// Adds the text as a piece, and the macros that it uses. Each #if is resolved as Clang did,
  /// except that a function keeps those that tell a GPU from the host, or one GPU from another.
  void copy(const Span& span, const clang::FunctionDecl* function, const Insertions& insertions,
            const std::string& suffix);
  /// Of several pieces at one location, those of a lower rank come first.
  void add(clang::SourceLocation location, int rank, std::string text);

  std::set<Piece> pieces;
  std::set<std::string> macros;
  std::set<std::string> skipped_tokens;  ///< In the branches that are kept, but were not parsed.
  Failure failure;

 private:
  struct Word;
  using Words = std::vector<Word>;

  clang::SourceLocation location_at(clang::FileID file, unsigned offset) const;
  Words words_of(const Span& span) const;
  bool is_skipped(clang::FileID file, unsigned offset) const;
  Expansion expand(clang::FileID file, llvm::ArrayRef<Word> words) const;
  std::set<std::string> skipped_in(clang::FileID file, llvm::ArrayRef<Word> words) const;
  void mark_kept_conditionals(const clang::FunctionDecl& function, clang::FileID file,
                              Words& words);
  std::string scope_before(clang::FileID file, const Words& words, std::size_t at) const;
  void copy_macro(const Macro& macro);

  const clang::ASTContext& ast_;
  const clang::SourceManager& sources_;
  std::string code_namespace_;
  Macros& known_macros_;
  const Reached& reached_;
  std::vector<Span> skipped_;
};

}  // namespace heddle::imports
