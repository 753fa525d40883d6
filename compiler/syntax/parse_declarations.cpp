#include <utility>

#include "syntax/parser.hpp"

namespace heddle::syntax {

File Parser::parse_file() {
  File file;
  while (peek().kind != Token::Kind::end && !diagnostics_.is_full()) {
    const std::size_t start = next_;
    const auto name_count = [&] { return file.functions.size() + file.constants.size(); };
    const std::size_t earlier_names = name_count();
    const bool may_name = !peek().is("schedule");
    try {
      parse_declaration(file);
    } catch (const Abandoned&) {
      if (may_name && name_count() == earlier_names) file.has_lost_names = true;
      if (next_ == start) take();
      while (!at_declaration()) take();
    }
  }
  return file;
}

void Parser::parse_declaration(File& file) {
  const int earlier_failures = failures_;
  if (accept("fn")) {
    file.functions.push_back({.name = expect_name("a function name"), .has_errors = true});
    parse_function(file.functions.back());
    file.functions.back().has_errors = failures_ > earlier_failures;
  } else if (accept("const")) {
    file.constants.push_back({.name = expect_name("a constant's name")});
    expect("=",
           "a constant takes its type where it is used; to fix one, cast: 'const k = f64(1);'");
    ExprPtr value = parse_expression();
    if (failures_ == earlier_failures) file.constants.back().value = std::move(value);
    expect_semicolon();
  } else if (accept("import")) {
    if (peek().kind != Token::Kind::string) fail_expecting("a path in double quotes");
    const Token& path = take();
    file.imports.push_back({unquote(path), path.location});
    expect_semicolon();
  } else if (accept("schedule")) {
    file.schedules.push_back(parse_schedule());
  } else {
    fail_expecting("'fn', 'const', 'import' or 'schedule'",
                   "a function reads 'fn twice(x: f32[n]) -> (y: f32[n]) { y = 2 * x; }'");
  }
}

void Parser::parse_function(Function& function) {
  expect("(");
  function.parameters = parse_list(")", [&] { return parse_parameter(); });
  if (accept("=")) {
    function.value = parse_expression();
    expect_semicolon();
    return;
  }
  expect("->", "name the results, as in '-> (y: f32[n])', or write '= expression;'");
  const Location start = peek().location;
  expect("(", "results have names and stand in parentheses: '-> (y: f32[n])'");
  function.results = parse_list(")", [&] { return parse_parameter(); });
  if (function.results.empty()) fail(since(start), "a function needs at least one result");
  function.body = parse_body();
}

Parameter Parser::parse_parameter() {
  if (peek().kind == Token::Kind::type || peek(1).kind == Token::Kind::name) {
    fail_expecting("'name: type'", "the name comes first, as in 'x: f32[n]'");
  }
  Parameter parameter{.name = expect_name("a name")};
  expect(":", "give the type, as in 'x: f32[n]'");
  parameter.types = parse_types();
  if (accept("=")) parameter.default_value = parse_expression();
  return parameter;
}

TypeNames Parser::parse_types() {
  TypeNames types;
  if (accept("(")) {
    if (peek().is(")")) fail_expecting("a type");
    return parse_list(")", [&] { return parse_type(); });
  }
  types.push_back(parse_type());
  return types;
}

TypeName Parser::parse_type() {
  if (peek().kind != Token::Kind::type) {
    const std::string_view own = foreign_type(peek().text());
    fail_expecting("a type",
                   own.empty()
                       ? "the types are bool, i8 to i64, u8 to u64, f16, bf16, f32, f64 and size"
                       : fmt::format("write '{}'", own));
  }
  const Token& word = take();
  TypeName type{.element = parse_dtype(word.text()).value_or(DType::i64),
                .is_size = word.text() == "size"};
  if (accept("[")) {
    if (peek().is("]")) fail_expecting("an extent", "name the size, as in 'f32[n]'");
    type.is_filtered = accept("?");
    if (type.is_filtered) {
      expect("]", "a filter's result has one axis");
    } else {
      type.shape = parse_list("]", [&] { return parse_expression(); });
    }
    if (peek().is("[")) fail(peek().location, "a shape has one pair of brackets", "write '[h, w]'");
  }
  type.location = since(word.location);
  return type;
}

Schedule Parser::parse_schedule() {
  Schedule schedule{.function = expect_name("a function name")};
  expect("{");
  while (!peek().is("}") && !at_declaration()) {
    const std::size_t start = next_;
    try {
      schedule.directives.push_back(parse_directive());
    } catch (const Abandoned&) {
      skip_statement(start);
    }
  }
  expect("}");
  return schedule;
}

Directive Parser::parse_directive() {
  const std::string_view verb = peek().text();
  if (verb != "place" && verb != "launch" && verb != "math") {
    fail_expecting("'place', 'launch' or 'math'");
  }
  Directive directive{.verb = expect_name("a directive")};
  if (verb != "math") {
    directive.subject = expect_name("an array's name");
    while (accept(".")) directive.subject.text += "." + expect_name("an array's name").text;
    directive.subject.location = since(directive.subject.location);
  }
  directive.options.push_back(parse_schedule_option());
  const auto at_option = [&] {
    return verb == "launch" && peek().kind == Token::Kind::name &&
           (peek(1).is("(") || peek().text() == "flat");
  };
  while (accept(",") || at_option()) {
    directive.options.push_back(parse_schedule_option());
  }
  expect_semicolon();
  return directive;
}

ScheduleOption Parser::parse_schedule_option() {
  ScheduleOption option{.name = expect_name("an option")};
  if (!accept("(")) return option;
  option.arguments = parse_list(")", [&] {
    ScheduleOption::Argument argument;
    if (peek(1).is(":")) {
      argument.label = expect_name("an index");
      take();
    }
    argument.value = parse_expression();
    return argument;
  });
  return option;
}

}  // namespace heddle::syntax
