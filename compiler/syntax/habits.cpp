// Recognises the habits of C++ and Python in text that does not parse, to say what to write
// instead.

#include <map>

#include "syntax/parser.hpp"

namespace heddle::syntax {
namespace {

using Fixes = std::map<std::string_view, std::string_view>;

std::string look_up(const Fixes& fixes, const Token& token) {
  const auto found = fixes.find(token.text());
  return found == fixes.end() ? "" : std::string(found->second);
}

}  // namespace

/// In `n // 2;`, a comment swallows the rest of the statement.
std::string Parser::floor_division_fix() const {
  const Token& operand = behind(1);
  if (operand.kind == Token::Kind::symbol && !operand.is(")") && !operand.is("]")) return "";
  const Location last = operand.location;
  const std::string_view line = last.file->line_text(last.line());
  std::string_view rest = line.substr(last.end - last.file->line_start(last.line()));
  while (rest.starts_with(' ')) rest.remove_prefix(1);
  const bool swallows_code = rest.starts_with("//") && (rest.ends_with(';') || rest.ends_with('{'));
  return swallows_code ? "'//' starts a comment; on integers, '/' already rounds down" : "";
}

/// For a next token that does not belong where it is. May be empty.
std::string Parser::habit_fix() const {
  static const Fixes kForLast = {{"not", "write '!' for 'not'"},
                                 {"mut", "write 'var' for what changes"},
                                 {"auto", "drop 'auto'"}};
  static const Fixes kForNext = {{"if", "for a choice, write 'condition ? a : b'"},
                                 {"elif", "write 'else if'"},
                                 {"++", "write '+= 1', in a statement of its own"},
                                 {"+", "there is no unary '+'; drop it"},
                                 {":", "there are no slices; name an index, as in 'y[i] = x[i];'"},
                                 {"..", "a range follows an index, as in 'i in a..b'"}};
  if (peek().is("(") && behind(2).is(".")) {
    return fmt::format("there are no methods or modules; write '{}(x)'", behind(1).text());
  }
  if (peek().is("=") && behind(1).text() == "axis") {
    return "name the axis by an index, as in 'let s[j < w] = sum(a[i, j] for i < h);'";
  }
  if (peek().is("=") && (behind(2).is(",") || behind(2).is("("))) {
    return "arguments go by position, and '==' compares";
  }
  if (peek().kind != Token::Kind::symbol && behind(1).is(")") && behind(3).is("(") &&
      !foreign_type(behind(2).text()).empty()) {
    return fmt::format("a cast reads '{}(x)'", foreign_type(behind(2).text()));
  }
  const std::string fix = look_up(kForLast, behind(1));
  return fix.empty() ? look_up(kForNext, peek()) : fix;
}

std::string_view Parser::foreign_type(std::string_view word) {
  static const Fixes kTypes = {
      {"float", "f32"},   {"double", "f64"},   {"half", "f16"},    {"int", "i32"},
      {"long", "i64"},    {"unsigned", "u32"}, {"short", "i16"},   {"char", "i8"},
      {"size_t", "size"}, {"float32", "f32"},  {"float64", "f64"}, {"int32", "i32"},
      {"int64", "i64"},   {"uint8", "u8"},     {"uint8_t", "u8"},  {"int64_t", "i64"}};
  const auto found = kTypes.find(word);
  return found == kTypes.end() ? "" : found->second;
}

void Parser::fail_statement() {
  const Token& first = peek();
  if (first.text() == "return") {
    fail(first.location, "there is no 'return'",
         "assign to the result by its name, or end a block with its value");
  }
  if (first.text() == "continue") {
    fail(first.location, "there is no 'continue'", "put the rest of the loop's body in an 'if'");
  }
  if (first.text() == "print" || first.text() == "printf") {
    fail(first.location,
         first.text() == "print" ? "'print' is an expression" : "there is no 'printf'",
         "write 'let shown = print(\"label\", x);'");
  }
  if (first.kind != Token::Kind::symbol && peek(1).kind == Token::Kind::name &&
      (peek(2).is("=") || peek(2).is(";") || peek(2).is("["))) {
    fail(first.location, "a declaration starts with 'let' or 'var'",
         fmt::format("write 'let {} = ...;', or 'var' if it changes", peek(1).text()));
  }
  if (const std::size_t length = target_length(); length > 0) {
    const Token& op = peek(length);
    if (op.is("++")) fail(op.location, "there is no '++'", "write '+= 1'");
    if (op.kind == Token::Kind::symbol && (op.text().ends_with('=') || peek(length + 1).is("="))) {
      fail(op.location, "the assignments are =, +=, -=, *=, /=, min= and max=",
           "write any other in full, as in 't = t % 2;'");
    }
    if (op.is("(")) {
      fail_expecting("a statement", "a function only gives values; write 'let t = f(x);'");
    }
  }
  fail_expecting("a statement", first.is(";") ? "drop this semicolon" : "");
}

}  // namespace heddle::syntax
