#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "syntax/ast.hpp"
#include "syntax/lexer.hpp"

namespace heddle::syntax {

/// Recursive descent. After an error it resumes at the next statement or declaration.
class Parser {
 public:
  Parser(const SourceFile& source, Diagnostics& diagnostics)
      : tokens_(tokenize(source, diagnostics)), diagnostics_(diagnostics) {}

  File parse_file();

 private:
  /// Thrown once an error is reported, to unwind to where parsing resumes.
  struct Abandoned {};

  /// Bounds the parser's recursion, and with it that of every later pass.
  class Nested {
   public:
    explicit Nested(Parser& parser);
    ~Nested();

   private:
    Parser& parser_;
    int outer_height_;
  };

  // parser.cpp
  const Token& peek(std::size_t ahead = 0) const;
  const Token& behind(std::size_t back) const;
  std::size_t past_group(std::size_t ahead) const;
  const Token& take();
  bool accept(std::string_view spelling);
  void expect(std::string_view spelling, std::string fix = {});
  void expect_semicolon();
  Identifier expect_name(std::string_view what);
  Location since(const Location& start) const;
  void grow_expression();
  [[noreturn]] void fail(Location location, std::string message, std::string fix = {});
  [[noreturn]] void fail_expecting(std::string_view what, std::string fix = {});
  bool at_declaration() const;
  void skip_statement(std::size_t start);

  /// Items with commas between, and perhaps after, up to and including `close`.
  template <class ParseItem>
  auto parse_list(std::string_view close, ParseItem parse_item) {
    std::vector<decltype(parse_item())> items;
    while (!peek().is(close)) {
      items.push_back(parse_item());
      if (!accept(",")) break;
    }
    expect(close);
    return items;
  }

  // habits.cpp
  std::string floor_division_fix() const;
  std::string habit_fix() const;
  /// Heddle's name for a type of C++ or NumPy, or nothing.
  static std::string_view foreign_type(std::string_view word);
  [[noreturn]] void fail_statement();

  // parse_declarations.cpp
  void parse_declaration(File& file);
  void parse_function(Function& function);
  Parameter parse_parameter();
  TypeNames parse_types();
  TypeName parse_type();
  Schedule parse_schedule();
  Directive parse_directive();
  ScheduleOption parse_schedule_option();

  // parse_statements.cpp
  Statements parse_body();
  BlockExpr parse_block_expression();
  std::size_t target_length() const;
  bool at_assignment() const;
  bool at_statement() const;
  void parse_statement_into(Statements& statements);
  Statement parse_statement();
  std::vector<Identifier> parse_names();
  Let parse_let();
  Assignment parse_assignment();
  TargetSubscript parse_target_subscript();
  For parse_for();
  If parse_if();

  // parse_expressions.cpp
  ExprPtr make(Expr::Node node, const Location& start) const;
  ExprPtr parse_expression();
  ExprPtr parse_binary(int weakest);
  ExprPtr parse_unary();
  ExprPtr parse_postfix();
  ExprPtr parse_primary();
  ExprPtr parse_number();
  ExprPtr parse_name_or_call();
  ExprPtr parse_cast();
  ExprPtr parse_parentheses();
  ExprPtr parse_brackets();
  bool at_range(std::size_t ahead = 0) const;
  Range parse_range();
  Clauses parse_clauses();

  std::vector<Token> tokens_;
  Diagnostics& diagnostics_;
  std::size_t next_ = 0;
  int nesting_ = 0;
  int height_ = 0;
  int failures_ = 0;
};

}  // namespace heddle::syntax
