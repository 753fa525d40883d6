// The parser's token handling and error recovery.

#include "syntax/parser.hpp"

#include <algorithm>
#include <utility>

#include "support/limits.hpp"
#include "syntax/parse.hpp"

namespace heddle::syntax {

File parse(const SourceFile& source, Diagnostics& diagnostics) {
  return Parser(source, diagnostics).parse_file();
}

Parser::Nested::Nested(Parser& parser) : parser_(parser), outer_height_(parser.height_) {
  if (parser.nesting_ == limits::kNesting) {
    parser.fail(parser.peek().location,
                fmt::format("this is nested more than {} levels deep", limits::kNesting),
                "move the inner part into a 'let' or a function");
  }
  ++parser.nesting_;
}

Parser::Nested::~Nested() {
  --parser_.nesting_;
  parser_.height_ = outer_height_;
}

void Parser::grow_expression() {
  if (++height_ <= limits::kExpressionHeight) return;
  fail(peek().location,
       fmt::format("this expression chains more than {} operations", limits::kExpressionHeight),
       "split it with 'let', or write it as a reduction");
}

const Token& Parser::peek(std::size_t ahead) const {
  return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
}

const Token& Parser::behind(std::size_t back) const {
  return tokens_[next_ - std::min(back, next_)];
}

/// How far ahead the token at `ahead` ends, with all that it encloses if it opens a bracket.
std::size_t Parser::past_group(std::size_t ahead) const {
  int depth = 0;
  do {
    const Token& token = peek(ahead++);
    if (token.kind == Token::Kind::end) break;
    if (token.is("(") || token.is("[") || token.is("{")) ++depth;
    if (token.is(")") || token.is("]") || token.is("}")) --depth;
  } while (depth > 0);
  return ahead;
}

const Token& Parser::take() {
  const Token& token = peek();
  if (token.kind != Token::Kind::end) ++next_;
  return token;
}

bool Parser::accept(std::string_view spelling) {
  if (!peek().is(spelling)) return false;
  take();
  return true;
}

void Parser::expect(std::string_view spelling, std::string fix) {
  if (!accept(spelling)) fail_expecting(fmt::format("'{}'", spelling), std::move(fix));
}

void Parser::expect_semicolon() {
  if (accept(";")) return;
  const Location place = behind(1).location.after();
  const bool ends_here =
      peek().is("}") || peek().kind == Token::Kind::end || peek().location.line() > place.line();
  if (!ends_here) fail_expecting("';'");
  if (const std::string fix = floor_division_fix(); !fix.empty()) fail(place, "expected ';'", fix);
  // What was meant is plain, so the rest of the function can still be checked.
  diagnostics_.error(place, "expected ';'", "end the statement with a semicolon");
}

Identifier Parser::expect_name(std::string_view what) {
  const Token& token = peek();
  if (token.kind == Token::Kind::keyword || token.kind == Token::Kind::type) {
    fail_expecting(what, fmt::format("'{}' is a {}, so it cannot be a name", token.text(),
                                     token.kind == Token::Kind::type ? "type" : "keyword"));
  }
  if (token.kind != Token::Kind::name) fail_expecting(what);
  take();
  return {std::string(token.text()), token.location};
}

Location Parser::since(const Location& start) const { return start.through(behind(1).location); }

void Parser::fail(Location location, std::string message, std::string fix) {
  // The lexer has already said what is wrong with an invalid token.
  if (peek().kind != Token::Kind::invalid) {
    diagnostics_.error(location, std::move(message), std::move(fix));
  }
  ++failures_;
  throw Abandoned{};
}

void Parser::fail_expecting(std::string_view what, std::string fix) {
  const std::string found = peek().kind == Token::Kind::end
                                ? "the end of the file"
                                : fmt::format("'{}'", peek().text().substr(0, 40));
  if (std::string swallowed = floor_division_fix(); !swallowed.empty()) {
    fail(behind(1).location.after(), fmt::format("expected {}", what), std::move(swallowed));
  }
  if (fix.empty()) fix = habit_fix();
  fail(peek().location, fmt::format("expected {}, found {}", what, found), std::move(fix));
}

bool Parser::at_declaration() const {
  const bool starts_line =
      peek().location.begin == 0 || peek().location.file->text()[peek().location.begin - 1] == '\n';
  return peek().is("fn") || peek().is("schedule") || peek().is("import") ||
         (peek().is("const") && starts_line) || peek().kind == Token::Kind::end;
}

/// Moves past the statement that starts at token `start`, but not out of its block.
void Parser::skip_statement(std::size_t start) {
  next_ = start;
  const bool has_body = peek().is("for") || peek().is("while") || peek().is("if");
  int braces = 0;
  while (!at_declaration() && !(braces == 0 && peek().is("}"))) {
    const Token& token = take();
    if (token.is("{")) ++braces;
    if (token.is("}")) --braces;
    const bool may_end = has_body ? token.is("}") && !peek().is("else") : token.is(";");
    if (braces == 0 && may_end) return;
  }
}

}  // namespace heddle::syntax
