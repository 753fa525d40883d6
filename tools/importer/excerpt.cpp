#include "excerpt.hpp"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclCXX.h>
#include <clang/Lex/Lexer.h>
#include <clang/Lex/PreprocessingRecord.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>

#include "declarations.hpp"

namespace heddle::imports {

using namespace clang;

/// A token as it is written.
struct Excerpts::Word {
  StringRef text;
  unsigned offset = 0;
  bool is_name = false;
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

std::string respell(StringRef token) {
  return token == "assert" ? "HEDDLE_SKIP_ASSERT" : token.str();
}

/// For the library's macros that need built-ins which NVRTC lacks. Empty for the others.
std::string portable_value(StringRef macro) {
  const std::string limits = std::string(kLibraryNamespace) + "::numeric_limits";
  if (macro == "INFINITY" || macro == "HUGE_VALF") return limits + "<float>::infinity()";
  if (macro == "HUGE_VAL") return limits + "<double>::infinity()";
  return macro == "NAN" ? limits + "<float>::quiet_NaN()" : "";
}

StringRef indentation_at(StringRef text, unsigned offset) {
  const StringRef line = text.slice(text.take_front(offset).rfind('\n') + 1, offset);
  return line.take_while([](char c) { return c == ' ' || c == '\t'; });
}

}  // namespace

Excerpts::Excerpts(const Parsed& parsed, std::string code_namespace)
    : ast_(parsed.ast),
      sources_(parsed.ast.getSourceManager()),
      preprocessor_(parsed.preprocessor),
      code_namespace_(std::move(code_namespace)) {
  for (const SourceRange& range : preprocessor_.getPreprocessingRecord()->getSkippedRanges()) {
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
              .is_name = token.is(tok::raw_identifier),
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

void Excerpts::mark_kept_conditionals(FileID file, Words& words) const {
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
    for (std::size_t inner = first; inner <= at; ++inner)
      words[inner].is_in_kept_conditional = true;
  }
}

/// `::name` must follow what it names out of the global namespace.
std::string Excerpts::qualifier_before(const Words& words, std::size_t at) const {
  if (words[at].text != "::" || at + 1 == words.size() || !words[at + 1].is_name) return "";
  if (at > 0) {
    const Word& before = words[at - 1];
    const bool is_scope =
        before.is_name && !ast_.Idents.get(before.text).isKeyword(ast_.getLangOpts());
    if (is_scope || before.text.ends_with(">")) return "";
  }
  const StringRef name = words[at + 1].text;
  const auto is_own = [](const NamedDecl* decl) { return !is_library(*decl); };
  if (name == "std") return kLibraryNamespace;
  if (std::ranges::any_of(look_up(*ast_.getTranslationUnitDecl(), name), is_own))
    return code_namespace_;
  return find_stand_in(ast_, &ast_.Idents.get(name)) != nullptr ? kLibraryNamespace : "";
}

void Excerpts::copy(const Span& span, bool is_function, const Insertions& insertions,
                    const std::string& suffix) {
  const StringRef source = sources_.getBufferData(span.file);
  Words words = words_of(span);
  if (is_function) mark_kept_conditionals(span.file, words);
  std::string text;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const Word& word = words[at];
    const bool was_skipped = is_skipped(span.file, word.offset);
    if (!word.is_in_kept_conditional && (word.is_conditional() || was_skipped)) continue;
    const SourceLocation location = location_at(span.file, word.offset);
    if (word.directive == "include") {
      failure = {"needs a declaration that has an #include inside it",
                 {{place_of(sources_, location), "write the included text here"}}};
    }
    if (word.is_name) copy_macro(word.text, location, /*is_in_system_macro=*/false);
    if (word.is_name && was_skipped) skipped_names.insert(word.text.str());

    text += text.empty()
                ? indentation_at(source, word.offset)
                : StringRef(words[at - 1].text.end(), word.text.begin() - words[at - 1].text.end());
    if (insertions.contains(word.offset)) text += insertions.at(word.offset);
    text += qualifier_before(words, at) + respell(word.text);
  }
  std::erase(text, '\r');
  if (!text.empty()) add(location_at(span.file, span.begin), 0, text + suffix);
}

void Excerpts::add(SourceLocation location, int rank, std::string text) {
  Piece piece{order_of(sources_, location), std::move(text)};
  piece.order.insert(piece.order.begin(), Section::headers);
  piece.order.push_back(rank);
  pieces.insert(std::move(piece));
}

void Excerpts::copy_macro(StringRef name, SourceLocation use, bool is_in_system_macro) {
  const IdentifierInfo* identifier = preprocessor_.getIdentifierInfo(name);
  const MacroInfo* macro = preprocessor_.getMacroDefinitionAtLoc(identifier, use).getMacroInfo();
  if (macro == nullptr || macro->isBuiltinMacro() || open_macros_.contains(macro)) return;
  const SourceLocation origin = macro->getDefinitionLoc();
  const bool is_option = sources_.isWrittenInCommandLineFile(origin);
  const bool is_system =
      !is_option && (is_library(sources_, origin) || sources_.isWrittenInBuiltinFile(origin));
  // Each compiler has its own `__device__` and the like.
  if (is_system && (name == "assert" || (name.starts_with("__") && !is_in_system_macro))) return;

  const std::string definition = spell_macro(name, *macro);
  if (is_system) {
    pieces.insert(
        {{Section::system_macros}, "#ifndef " + name.str() + "\n" + definition + "\n#endif"});
  } else if (is_option) {
    pieces.insert({{Section::command_line_macros}, "#undef " + name.str() + "\n" + definition});
  } else {
    const bool has_others =
        preprocessor_.getLocalMacroDirectiveHistory(identifier)->getPrevious() != nullptr;
    add(origin, 0, (has_others ? "#undef " + name.str() + "\n" : "") + definition);
  }
  if (!is_system) macros.insert(name.str());

  open_macros_.insert(macro);
  for (const Token& token : macro->tokens()) {
    if (const IdentifierInfo* inner = token.getIdentifierInfo())
      copy_macro(inner->getName(), use, is_system);
  }
  open_macros_.erase(macro);
}

std::string Excerpts::spell_macro(StringRef name, const MacroInfo& macro) const {
  std::string text = "#define " + name.str();
  if (const std::string value = portable_value(name); !value.empty()) return text + " " + value;
  if (macro.isFunctionLike()) {
    std::vector<StringRef> parameters;
    for (const IdentifierInfo* parameter : macro.params())
      parameters.push_back(parameter->getName());
    if (macro.isC99Varargs()) parameters.back() = "";
    text += "(" + llvm::join(parameters, ", ") + (macro.isVariadic() ? "...)" : ")");
  }
  for (const Token& token : macro.tokens()) {
    if (token.hasLeadingSpace() || &token == macro.tokens_begin()) text += ' ';
    text += respell(preprocessor_.getSpelling(token));
  }
  return text;
}

}  // namespace heddle::imports
