#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "heddle/dtype.hpp"
#include "support/source.hpp"

namespace heddle::syntax {

struct Expr;
struct Statement;
using ExprPtr = std::unique_ptr<Expr>;
using Statements = std::vector<Statement>;

struct Identifier {
  std::string text;
  Location location;
};

/// `i < n`, `i <= n`, `i in a..b` or `i in a..=b`.
struct Range {
  Identifier index;
  ExprPtr start;  ///< Null means 0.
  ExprPtr end;
  bool includes_end = false;
};

/// `for i < n, j < m if condition`.
struct Clauses {
  std::vector<Range> ranges;
  ExprPtr condition;  ///< May be null.
};

// Expressions. Operators are kept as they are spelt.

struct IntegerLiteral {
  std::uint64_t value;
};
struct RealLiteral {
  double value;
};
struct BoolLiteral {
  bool value;
};
struct StringLiteral {
  std::string text;
};
struct Name {
  std::string text;
};
struct Unary {
  std::string op;
  ExprPtr operand;
};
struct Binary {
  std::string op;
  Location op_location;
  ExprPtr left;
  ExprPtr right;
};
struct Conditional {
  ExprPtr condition;
  ExprPtr if_true;
  ExprPtr if_false;
};
struct Cast {
  DType type;
  ExprPtr operand;
};
/// A call of a function or a built-in. A reduction's clauses follow its last argument.
struct Call {
  Identifier callee;
  std::vector<ExprPtr> arguments;
  std::optional<Clauses> clauses;
};
/// `a.clamp`, which a subscript or `sample` then reads.
struct Bordered {
  ExprPtr array;
  Identifier mode;
};
struct Subscript {
  ExprPtr array;
  std::vector<ExprPtr> indices;
};
struct Tuple {
  std::vector<ExprPtr> items;
};
struct ArrayLiteral {
  std::vector<ExprPtr> items;
};
struct Filter {
  ExprPtr value;
  Clauses clauses;
};
struct BlockExpr {
  Statements statements;
  ExprPtr value;
};

struct Expr {
  using Node = std::variant<IntegerLiteral, RealLiteral, BoolLiteral, StringLiteral, Name, Unary,
                            Binary, Conditional, Cast, Call, Bordered, Subscript, Tuple,
                            ArrayLiteral, Filter, BlockExpr>;
  Node node;
  Location location;

  template <class T>
  const T* as() const {
    return std::get_if<T>(&node);
  }
};

/// `f32`, `size`, `f32[h, w]` or `f32[?]`.
struct TypeName {
  DType element = DType::f32;
  bool is_size = false;
  bool is_filtered = false;
  std::vector<ExprPtr> shape;
  Location location;
};
/// One type, or the members of a tuple.
using TypeNames = std::vector<TypeName>;

// Statements.

struct Let {
  bool is_variable = false;
  std::vector<Identifier> names;
  std::vector<Range> indices;
  TypeNames types;  ///< Empty unless declared.
  ExprPtr value;
};

/// On the left of an assignment: a range, or an expression, which may be a bare new index.
using TargetSubscript = std::variant<Range, ExprPtr>;

struct Assignment {
  std::vector<Identifier> targets;
  std::optional<Identifier> border;
  std::vector<TargetSubscript> subscripts;
  std::string op;  ///< Empty for `=`, else "+", "-", "*", "/", "min" or "max".
  Location op_location;
  ExprPtr value;
  std::optional<Clauses> scatter;
};
struct For {
  Range range;
  Statements body;
};
struct While {
  ExprPtr condition;
  Statements body;
};
struct If {
  ExprPtr condition;
  Statements if_true;
  Statements if_false;
};
struct Break {};
struct Assert {
  ExprPtr condition;
};

struct Statement {
  using Node = std::variant<Let, Assignment, For, While, If, Break, Assert>;
  Node node;
  Location location;
};

// Declarations.

/// A parameter or a result.
struct Parameter {
  Identifier name;
  TypeNames types;
  ExprPtr default_value;  ///< May be null.
};

struct Function {
  Identifier name;
  std::vector<Parameter> parameters;
  std::vector<Parameter> results;
  Statements body;
  ExprPtr value;  ///< For `fn f(...) = value;`, which has no `results` and no `body`.
  bool has_errors = false;
};

struct Constant {
  Identifier name;
  ExprPtr value;  ///< Null after a syntax error.
};

struct Import {
  std::string path;
  Location location;
};

/// `shared`, `texture(filter)`, `block(32, 8)` or `block(j: 32)`.
struct ScheduleOption {
  struct Argument {
    std::optional<Identifier> label;
    ExprPtr value;
  };
  Identifier name;
  std::vector<Argument> arguments;
};

/// `place NAME options;`, `launch NAME options;` or `math options;`.
struct Directive {
  Identifier verb;
  Identifier subject;  ///< May be dotted, as in `box3.s`. Empty for `math`.
  std::vector<ScheduleOption> options;
};

struct Schedule {
  Identifier function;
  std::vector<Directive> directives;
};

struct File {
  std::vector<Import> imports;
  std::vector<Constant> constants;
  std::vector<Function> functions;
  std::vector<Schedule> schedules;
  bool has_lost_names = false;  ///< A syntax error hid what some declaration defines.
};

/// An indented tree, for `heddle emit --stage ast`.
std::string to_string(const File& file);

}  // namespace heddle::syntax
