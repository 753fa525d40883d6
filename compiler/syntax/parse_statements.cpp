#include <utility>

#include "syntax/parser.hpp"

namespace heddle::syntax {
namespace {

bool is_assignment_symbol(const Token& token) {
  return token.is("=") || token.is("+=") || token.is("-=") || token.is("*=") || token.is("/=");
}

bool is_min_or_max(const Token& token) { return token.text() == "min" || token.text() == "max"; }

bool ends_item(const Token& token) {
  return token.is(",") || token.is("]") || token.is(";") || token.kind == Token::Kind::end;
}

}  // namespace

Statements Parser::parse_body() {
  const Nested nested(*this);
  const Location opening = peek().location;
  expect("{", "a body always stands in braces");
  Statements statements;
  while (!peek().is("}") && !at_declaration() && !diagnostics_.is_full()) {
    parse_statement_into(statements);
  }
  if (!accept("}")) {
    fail_expecting("'}'", fmt::format("close the '{{' on line {}", opening.line()));
  }
  return statements;
}

BlockExpr Parser::parse_block_expression() {
  expect("{");
  BlockExpr block;
  while (at_statement() && !diagnostics_.is_full()) parse_statement_into(block.statements);
  if (peek().is("}")) fail_expecting("the block's value", "end the block with an expression");
  if (peek().text() == "return" && peek(1).kind != Token::Kind::symbol) fail_statement();
  block.value = parse_expression();
  expect("}", peek().is(";") ? "a block ends with its value, without a semicolon" : "");
  return block;
}

/// The number of tokens in `a` or `(a, b)`, with `.mode` and `[...]`; 0 if there is no target here.
std::size_t Parser::target_length() const {
  std::size_t ahead = 1;
  if (peek().is("(")) {
    while (peek(ahead).kind == Token::Kind::name || peek(ahead).is(",")) ++ahead;
    if (!peek(ahead++).is(")")) return 0;
  } else if (peek().kind != Token::Kind::name) {
    return 0;
  }
  if (peek(ahead).is(".")) ahead += 2;
  while (peek(ahead).is("[")) ahead = past_group(ahead);
  return ahead;
}

bool Parser::at_assignment() const {
  const std::size_t length = target_length();
  return length > 0 && (is_assignment_symbol(peek(length)) ||
                        (is_min_or_max(peek(length)) && peek(length + 1).is("=")));
}

bool Parser::at_statement() const {
  for (const std::string_view word : {"let", "var", "for", "while", "if", "break", "assert"}) {
    if (peek().is(word)) return true;
  }
  return at_assignment();
}

void Parser::parse_statement_into(Statements& statements) {
  const std::size_t start = next_;
  try {
    statements.push_back(parse_statement());
  } catch (const Abandoned&) {
    skip_statement(start);
  }
}

Statement Parser::parse_statement() {
  const Location start = peek().location;
  const auto finish = [&](Statement::Node node) {
    return Statement{std::move(node), since(start)};
  };
  if (accept("for")) return finish(parse_for());
  if (accept("if")) return finish(parse_if());
  if (accept("while")) {
    While loop{.condition = parse_expression()};
    loop.body = parse_body();
    return finish(std::move(loop));
  }

  Statement::Node node;
  if (peek().is("let") || peek().is("var")) {
    node = parse_let();
  } else if (accept("break")) {
    node = Break{};
  } else if (accept("assert")) {
    node = Assert{parse_expression()};
  } else if (at_assignment()) {
    node = parse_assignment();
  } else {
    fail_statement();
  }
  expect_semicolon();
  return finish(std::move(node));
}

std::vector<Identifier> Parser::parse_names() {
  if (!accept("(")) return {expect_name("a name")};
  if (peek().is(")")) fail_expecting("a name");
  return parse_list(")", [&] { return expect_name("a name"); });
}

Let Parser::parse_let() {
  Let let{.is_variable = take().is("var")};
  let.names = parse_names();
  if (accept("[")) {
    if (peek().is("]")) fail_expecting("an index");
    let.indices = parse_list("]", [&] { return parse_range(); });
  }
  if (accept(":")) let.types = parse_types();
  expect("=", peek().is(";") ? "give it a first value" : "");
  let.value = parse_expression();
  return let;
}

Assignment Parser::parse_assignment() {
  Assignment assignment{.targets = parse_names()};
  if (accept(".")) assignment.border = expect_name("a border mode");
  if (accept("[")) {
    if (peek().is("]")) fail_expecting("a subscript");
    assignment.subscripts = parse_list("]", [&] { return parse_target_subscript(); });
  }
  if (peek().is("[")) {
    fail(peek().location, "a target has one pair of brackets", "write '[i, j]', not '[i][j]'");
  }
  const Token& op = take();
  assignment.op = is_min_or_max(op) ? op.text() : op.text().substr(0, op.text().size() - 1);
  if (is_min_or_max(op)) expect("=");
  assignment.op_location = since(op.location);
  assignment.value = parse_expression();
  if (accept("for")) assignment.scatter = parse_clauses();
  return assignment;
}

TargetSubscript Parser::parse_target_subscript() {
  if (!at_range()) return parse_expression();
  // `i < n` is a range, but it may also be how `i < n ? 0 : 1` starts.
  for (std::size_t ahead = 0; !ends_item(peek(ahead)); ahead = past_group(ahead)) {
    const Token& token = peek(ahead);
    if (token.is("?") || token.is("&&") || token.is("||")) return parse_expression();
  }
  return parse_range();
}

For Parser::parse_for() {
  if (peek().is("(")) {
    fail_expecting("an index",
                   "'y[i] = ...;' needs no loop, and runs for every i at once; for steps in "
                   "sequence, write 'for t < n {'");
  }
  For loop{.range = parse_range()};
  loop.body = parse_body();
  return loop;
}

If Parser::parse_if() {
  If branch{.condition = parse_expression()};
  if (peek().is("=")) fail_expecting("'{'", "compare with '=='");
  branch.if_true = parse_body();
  if (!accept("else")) return branch;
  if (peek().is("if")) {
    const Nested nested(*this);
    branch.if_false.push_back(parse_statement());
  } else {
    branch.if_false = parse_body();
  }
  return branch;
}

}  // namespace heddle::syntax
