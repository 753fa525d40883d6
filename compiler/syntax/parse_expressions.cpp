#include <charconv>
#include <map>
#include <utility>

#include "syntax/parser.hpp"

namespace heddle::syntax {
namespace {

constexpr int kLoosest = 1;
constexpr int kComparison = 3;

/// How tightly a binary operator binds, or 0 for any other token.
int precedence_of(const Token& token) {
  static const std::map<std::string_view, int> kPrecedence = {
      {"||", 1}, {"&&", 2}, {"==", 3}, {"!=", 3}, {"<", 3}, {"<=", 3},
      {">", 3},  {">=", 3}, {"|", 4},  {"^", 5},  {"&", 6}, {"<<", 7},
      {">>", 7}, {"+", 8},  {"-", 8},  {"*", 9},  {"/", 9}, {"%", 9}};
  const auto found = kPrecedence.find(token.text());
  return found == kPrecedence.end() ? 0 : found->second;
}

}  // namespace

ExprPtr Parser::make(Expr::Node node, const Location& start) const {
  return std::make_unique<Expr>(Expr{std::move(node), since(start)});
}

ExprPtr Parser::parse_expression() {
  const Nested nested(*this);
  const Location start = peek().location;
  ExprPtr condition = parse_binary(kLoosest);
  if (peek().text() == "and" || peek().text() == "or") {
    fail_expecting("an operator", "write '&&' for 'and', and '||' for 'or'");
  }
  if (!accept("?")) return condition;
  Conditional conditional{std::move(condition), parse_expression()};
  expect(":");
  conditional.if_false = parse_expression();
  return make(std::move(conditional), start);
}

ExprPtr Parser::parse_binary(int weakest) {
  const Location start = peek().location;
  ExprPtr left = parse_unary();
  while (precedence_of(peek()) >= weakest) {
    grow_expression();
    const Token& op = take();
    ExprPtr right = parse_binary(precedence_of(op) + 1);
    if (precedence_of(op) == kComparison && precedence_of(peek()) == kComparison) {
      fail(peek().location, "comparisons do not chain", "write 'a < b && b < c'");
    }
    left =
        make(Binary{std::string(op.text()), op.location, std::move(left), std::move(right)}, start);
  }
  return left;
}

ExprPtr Parser::parse_unary() {
  if (!peek().is("-") && !peek().is("!") && !peek().is("~")) return parse_postfix();
  const Nested nested(*this);
  const Token& op = take();
  return make(Unary{std::string(op.text()), parse_unary()}, op.location);
}

ExprPtr Parser::parse_postfix() {
  const Location start = peek().location;
  ExprPtr expr = parse_primary();
  while (peek().is(".") || peek().is("[")) {
    grow_expression();
    if (take().is(".")) {
      expr = make(Bordered{std::move(expr), expect_name("a border mode")}, start);
      continue;
    }
    if (peek().is("]")) fail_expecting("a subscript");
    auto indices = parse_list("]", [&] {
      ExprPtr index = peek().is(":") ? nullptr : parse_expression();
      if (peek().is(":")) {
        fail(peek().location, "there are no slices", "define the part: 'let b[i < n] = a[i + 1];'");
      }
      return index;
    });
    expr = make(Subscript{std::move(expr), std::move(indices)}, start);
  }
  if (peek().is("**")) fail(peek().location, "there is no '**'", "write 'pow(x, y)', or 'x * x'");
  return expr;
}

ExprPtr Parser::parse_primary() {
  const Token& token = peek();
  switch (token.kind) {
    case Token::Kind::integer:
    case Token::Kind::real: return parse_number();
    case Token::Kind::string: return make(StringLiteral{unquote(take())}, token.location);
    case Token::Kind::name: return parse_name_or_call();
    case Token::Kind::type: return parse_cast();
    default: break;
  }
  if (accept("true") || accept("false")) return make(BoolLiteral{token.is("true")}, token.location);
  if (token.is("(")) return parse_parentheses();
  if (token.is("[")) return parse_brackets();
  if (token.is("{")) return make(parse_block_expression(), token.location);
  fail_expecting("an expression");
}

ExprPtr Parser::parse_number() {
  const Token& token = take();
  std::string_view digits = token.text();
  if (token.kind == Token::Kind::real) {
    double value = 0;
    if (std::from_chars(digits.begin(), digits.end(), value).ec != std::errc()) {
      fail(token.location, "this number does not fit in f64");
    }
    return make(RealLiteral{value}, token.location);
  }
  const bool is_hex = digits.starts_with("0x") || digits.starts_with("0X");
  if (is_hex) digits.remove_prefix(2);
  if (!is_hex && digits.size() > 1 && digits.starts_with('0')) {
    diagnostics_.warning(token.location, "this number is decimal, not octal",
                         "drop the leading zero");
  }
  std::uint64_t value = 0;
  if (std::from_chars(digits.begin(), digits.end(), value, is_hex ? 16 : 10).ec != std::errc()) {
    fail(token.location, "this number does not fit in 64 bits", "for a float, add '.0'");
  }
  return make(IntegerLiteral{value}, token.location);
}

ExprPtr Parser::parse_name_or_call() {
  Identifier name = expect_name("a name");
  while (accept("::")) name.text += "::" + expect_name("a name").text;
  name.location = since(name.location);
  if (!accept("(")) return make(Name{name.text}, name.location);

  Call call{.callee = name};
  call.arguments = parse_list(")", [&] {
    if (call.clauses) fail_expecting("a range such as 'j < n'");
    ExprPtr argument = parse_expression();
    if (accept("for")) call.clauses = parse_clauses();
    return argument;
  });
  return make(std::move(call), name.location);
}

ExprPtr Parser::parse_cast() {
  const Token& word = peek();
  const std::optional<DType> type = parse_dtype(word.text());
  if (!type) fail_expecting("an expression", "'size' is a type; a shape names its sizes: 'f32[n]'");
  take();
  expect("(", fmt::format("a cast reads '{}(x)'", word.text()));
  ExprPtr operand = parse_expression();
  expect(")");
  return make(Cast{*type, std::move(operand)}, word.location);
}

ExprPtr Parser::parse_parentheses() {
  const Location start = take().location;
  if (peek().is(")")) fail_expecting("an expression");
  std::vector<ExprPtr> items = parse_list(")", [&] { return parse_expression(); });
  if (items.size() > 1) return make(Tuple{std::move(items)}, start);
  items.front()->location = since(start);
  return std::move(items.front());
}

ExprPtr Parser::parse_brackets() {
  const Location start = take().location;
  if (peek().is("]")) fail_expecting("an element", "an array literal cannot be empty");
  ExprPtr first = parse_expression();
  if (accept("for")) {
    Filter filter{std::move(first), parse_clauses()};
    expect("]");
    return make(std::move(filter), start);
  }
  if (!peek().is("]")) expect(",");
  std::vector<ExprPtr> items = parse_list("]", [&] { return parse_expression(); });
  items.insert(items.begin(), std::move(first));
  return make(ArrayLiteral{std::move(items)}, start);
}

bool Parser::at_range(std::size_t ahead) const {
  const Token& relation = peek(ahead + 1);
  return peek(ahead).kind == Token::Kind::name &&
         (relation.is("<") || relation.is("<=") || relation.is("in"));
}

Range Parser::parse_range() {
  const Nested nested(*this);
  Range range{.index = expect_name("an index")};
  const std::string fix = fmt::format("write '{0} < n' or '{0} in a..b'",
                                      range.index.text == "n" ? "i" : range.index.text);
  if (accept("in")) {
    range.start = parse_binary(kComparison + 1);
    range.includes_end = accept("..=");
    if (!range.includes_end) expect("..", fix);
  } else {
    range.includes_end = accept("<=");
    if (!range.includes_end && !accept("<")) fail_expecting("the index's range", fix);
  }
  range.end = parse_binary(kComparison + 1);
  return range;
}

Clauses Parser::parse_clauses() {
  Clauses clauses;
  clauses.ranges.push_back(parse_range());
  while (peek().is(",") && at_range(1)) {
    take();
    grow_expression();
    clauses.ranges.push_back(parse_range());
  }
  if (peek().is("for")) fail_expecting("','", "several ranges share one 'for': 'for i < n, j < m'");
  if (accept("if")) clauses.condition = parse_expression();
  return clauses;
}

}  // namespace heddle::syntax
