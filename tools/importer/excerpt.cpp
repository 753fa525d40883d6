#include "excerpt.hpp"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclCXX.h>
#include <clang/Lex/Lexer.h>
#include <clang/Lex/PreprocessingRecord.h>
#include <clang/Lex/Preprocessor.h>

#include <algorithm>

#include "declarations.hpp"
#include "reach_names.hpp"
#include "spelling.hpp"

namespace heddle::imports {

using namespace clang;

/// A token as it is written.
struct Excerpts::Word {
  StringRef text;
  unsigned offset = 0;
  bool starts_directive = false;
  StringRef directive;  ///< Of the line that it is in, such as "ifdef".
  bool is_in_kept_conditional = false;

  bool is_conditional() const {
    return directive.starts_with("if") || directive.starts_with("el") || directive == "endif";
  }
};

namespace {

Lexer raw_lexer(const ASTContext& ast, FileID file, unsigned offset) {
  const SourceManager& sources = ast.getSourceManager();
  const StringRef text = sources.getBufferData(file);
  return {sources.getLocForStartOfFile(file), ast.getLangOpts(), text.begin(),
          text.begin() + offset, text.end()};
}

/// The offset just past the next semicolon.
unsigned end_of_statement(const ASTContext& ast, FileID file, unsigned offset) {
  Lexer lexer = raw_lexer(ast, file, offset);
  Token token{};
  do {
    lexer.LexFromRawLexer(token);
  } while (!token.isOneOf(tok::semi, tok::eof));
  return ast.getSourceManager().getFileOffset(token.getEndLoc());
}

bool ends_in_semicolon(const Decl& decl) {
  const auto* function = dyn_cast<FunctionDecl>(&decl);
  if (function == nullptr) return !isa<AccessSpecDecl, EmptyDecl, NamespaceDecl>(decl);
  return !function->doesThisDeclarationHaveABody() || function->isDefaulted();
}

StringRef indentation_at(StringRef text, unsigned offset) {
  const StringRef line = text.slice(text.take_front(offset).rfind('\n') + 1, offset);
  return line.take_while([](char c) { return c == ' ' || c == '\t'; });
}

}  // namespace

Excerpts::Excerpts(const Parsed& parsed, std::string code_namespace, Macros& known_macros,
                   const Reached& reached)
    : ast_(parsed.ast),
      sources_(parsed.ast.getSourceManager()),
      code_namespace_(std::move(code_namespace)),
      known_macros_(known_macros),
      reached_(reached) {
  for (const SourceRange& range :
       parsed.preprocessor.getPreprocessingRecord()->getSkippedRanges()) {
    const auto [file, begin] = sources_.getDecomposedLoc(range.getBegin());
    skipped_.push_back({file, begin, sources_.getFileOffset(range.getEnd())});
  }
}

SourceLocation Excerpts::location_at(FileID file, unsigned offset) const {
  return sources_.getComposedLoc(file, offset);
}

Span Excerpts::span_of(const Decl& decl) const {
  const Decl& subject = subject_of(decl);
  const auto [file, begin] = sources_.getDecomposedExpansionLoc(decl.getBeginLoc());
  const SourceLocation last = sources_.getExpansionRange(decl.getEndLoc()).getEnd();
  Span span{file, begin, begin};
  if (sources_.getFileID(last) != file) return span;
  span.end =
      sources_.getFileOffset(last) + Lexer::MeasureTokenLength(last, sources_, ast_.getLangOpts());
  for (const Attr* attribute : subject.attrs()) {
    const bool is_written = !attribute->isImplicit() && !attribute->isInherited();
    if (!is_written || !(attribute->getLocation().isMacroID() || attribute->isAlignas())) continue;
    const auto [holder, offset] = sources_.getDecomposedExpansionLoc(attribute->getLocation());
    if (holder == file) span.begin = std::min(span.begin, offset);
  }
  // A macro that writes a whole declaration may hold its semicolon.
  const bool is_from_macro = decl.getEndLoc().isMacroID() && subject.getLocation().isMacroID() &&
                             sources_.getExpansionRange(subject.getLocation()).getEnd() == last;
  if (ends_in_semicolon(subject) && !is_from_macro)
    span.end = end_of_statement(ast_, file, span.end);
  return span;
}

Excerpts::Words Excerpts::words_of(const Span& span) const {
  const StringRef text = sources_.getBufferData(span.file);
  Lexer lexer = raw_lexer(ast_, span.file, span.begin);
  Words words;
  StringRef directive;
  while (true) {
    Token token{};
    lexer.LexFromRawLexer(token);
    const unsigned offset = sources_.getFileOffset(token.getLocation());
    if (token.is(tok::eof) || offset >= span.end) return words;
    Word word{.text = text.substr(offset, token.getLength()),
              .offset = offset,
              .starts_directive = token.isAtStartOfLine() && token.is(tok::hash)};
    if (token.isAtStartOfLine()) {
      directive = "";
    } else if (!words.empty() && words.back().starts_directive) {
      directive = words.back().directive = word.text;
    }
    word.directive = directive;
    words.push_back(word);
  }
}

/// The `#` that starts a skipped branch does not count.
bool Excerpts::is_skipped(FileID file, unsigned offset) const {
  return std::ranges::any_of(skipped_, [&](const Span& span) {
    return span.file == file && span.begin < offset && offset < span.end;
  });
}

Expansion Excerpts::expand(FileID file, ArrayRef<Word> words) const {
  std::vector<WrittenToken> tokens;
  for (const Word& word : words) {
    // A #define in the text counts as a use, so that the macro is ended like any other.
    const unsigned offset = word.offset + (word.directive == "define" ? 1 : 0);
    tokens.push_back({word.text, location_at(file, offset)});
  }
  return known_macros_.expand(tokens);
}

/// With the tokens that their macros may bring.
std::set<std::string> Excerpts::skipped_in(FileID file, ArrayRef<Word> words) const {
  Words skipped;
  std::ranges::copy_if(words, std::back_inserter(skipped), [&](const Word& word) {
    return !word.is_conditional() && is_skipped(file, word.offset);
  });
  return expand(file, skipped).tokens;
}

void Excerpts::mark_kept_conditionals(const FunctionDecl& function, FileID file, Words& words) {
  struct Conditional {
    std::size_t first;
    bool tests_target = false;
  };
  std::vector<Conditional> open;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const Word& word = words[at];
    if (word.starts_directive && word.directive.starts_with("if")) open.push_back({at});
    if (open.empty() || !word.is_conditional()) continue;
    if (word.text == "__CUDA_ARCH__") open.back().tests_target = true;
    if (word.text != "endif") continue;
    const auto [first, tests_target] = open.back();
    open.pop_back();
    if (!tests_target || is_skipped(file, words[first].offset)) continue;
    std::set<std::string> tokens = skipped_in(file, ArrayRef(words).slice(first, at - first));
    if (!can_copy_branch(function, tokens, *reached_.catalog)) continue;
    skipped_tokens.merge(tokens);
    for (std::size_t inner = first; inner <= at; ++inner)
      words[inner].is_in_kept_conditional = true;
  }
}

/// Where Clang has not parsed it, only the spacing tells `a > ::b` from `A<T>::b`.
std::string Excerpts::scope_before(FileID file, const Words& words, std::size_t at) const {
  const Word& word = words[at];
  if (word.text != "::" || at + 1 == words.size()) return "";
  if (at > 0 && may_end_scope(ast_, words[at - 1].text)) {
    const bool was_parsed = word.directive.empty() && !is_skipped(file, word.offset);
    const bool stands_apart = words[at - 1].text.end() != word.text.begin() &&
                              word.text.end() == words[at + 1].text.begin();
    const bool starts_name =
        was_parsed ? reached_.qualifiers.contains(location_at(file, word.offset)) : stands_apart;
    if (!starts_name) return "";
  }
  return new_scope_of(ast_, words[at + 1].text, code_namespace_);
}

void Excerpts::copy(const Span& span, const FunctionDecl* function, const Insertions& insertions,
                    const std::string& suffix) {
  const StringRef source = sources_.getBufferData(span.file);
  Words words = words_of(span);
  if (function != nullptr) mark_kept_conditionals(*function, span.file, words);
  Words copied;
  std::string text;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const Word& word = words[at];
    const bool was_skipped = is_skipped(span.file, word.offset);
    if (!word.is_in_kept_conditional && (word.is_conditional() || was_skipped)) continue;
    if (word.directive.starts_with("include") || word.directive == "embed") {
      failure = {"needs a declaration that has an #" + word.directive.str() + " inside it",
                 {{place_of(sources_, location_at(span.file, word.offset)),
                   "write the included text here"}}};
    }
    copied.push_back(word);
    text += text.empty()
                ? indentation_at(source, word.offset)
                : StringRef(words[at - 1].text.end(), word.text.begin() - words[at - 1].text.end());
    if (insertions.contains(word.offset)) text += insertions.at(word.offset);
    text += scope_before(span.file, words, at) + respell(word.text);
  }
  for (const auto& [definition, macro] : expand(span.file, copied).macros) copy_macro(macro);
  std::erase(text, '\r');
  // nvcc also reads the function as for the host, where it now finds a branch for the device.
  const auto is_resolved = [](const Word& word) {
    return word.is_conditional() && !word.is_in_kept_conditional;
  };
  if (function && function->hasAttr<CUDAHostAttr>() && std::ranges::any_of(words, is_resolved))
    text.insert(0, "#pragma nv_exec_check_disable\n");
  if (!text.empty()) add(location_at(span.file, span.begin), 0, text + suffix);
}

void Excerpts::add(SourceLocation location, int rank, std::string text) {
  Piece piece{order_of(sources_, location), std::move(text)};
  piece.order.insert(piece.order.begin(), Section::headers);
  piece.order.push_back(rank);
  pieces.insert(std::move(piece));
}

/// It lasts as long as it did in the headers, since its name may mean something else afterwards.
void Excerpts::copy_macro(const Macro& macro) {
  const std::string definition = known_macros_.spell(macro);
  const std::string removal = "#undef " + macro.name;
  const bool is_system = macro.origin == Macro::Origin::system;
  if (is_system) {
    pieces.insert(
        {{Section::system_macros}, "#ifndef " + macro.name + "\n" + definition + "\n#endif"});
  } else if (macro.origin == Macro::Origin::command_line) {
    pieces.insert({{Section::command_line_macros}, removal + "\n" + definition});
  } else {
    const bool has_others = macro.definition->getPrevious() != nullptr || macro.end.isValid();
    add(macro.definition->getLocation(), 0, (has_others ? removal + "\n" : "") + definition);
  }
  if (!is_system) macros.insert(macro.name);
  if (macro.end.isValid() && !(is_system && is_library(sources_, macro.end)))
    add(macro.end, -1, removal);
}

}  // namespace heddle::imports
