#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "ir/interval.hpp"
#include "support/source.hpp"

// Kernel IR: structured statements over typed expressions. It describes both kernels and their
// launcher, and holds no source text; the emitter chooses the names and the spelling.

namespace heddle::lower {

struct Variable {
  enum class Kind : std::uint8_t {
    value,           ///< Set once.
    temporary,       ///< Set once, and has no name in the source, so it may be folded away.
    state,           ///< Assigned again.
    constant,        ///< Known to the CUDA compiler.
    input,           ///< A pointer to elements that are only read.
    output,          ///< A pointer to elements that are written.
    reference,       ///< A lambda's parameter that it updates.
    shared,          ///< An array in static shared memory.
    dynamic_shared,  ///< An array in dynamic shared memory; its initial value is its offset.
    constant_array,  ///< At file scope.
    object,          ///< Of a class from Heddle's headers.
    builtin,         ///< Defined elsewhere, and spelt as its hint.
  };

  std::string hint;  ///< The name that it would like.
  Kind kind = Kind::value;
  DType type = DType::i32;
  std::vector<std::int64_t> extents;  ///< Of an array.
  std::string class_name;             ///< Of an object. "<>" in it stands for `type`.
};
using VariablePtr = std::shared_ptr<const Variable>;

struct Node;
using Expr = std::shared_ptr<const Node>;
using Exprs = std::vector<Expr>;

struct Node {
  enum class Kind : std::uint8_t {
    constant,
    string,  ///< `text`.
    type,    ///< As a template argument.
    variable,
    unary,   ///< The operator is `text`.
    binary,  ///< Likewise.
    select,
    cast,
    subscript,
    call,    ///< Of the function `text`.
    method,  ///< Of the member `text` of the first operand.
    list,    ///< In braces.
  };

  Kind kind = Kind::constant;
  DType type = DType::i32;
  ir::Interval interval;  ///< Of an integer.
  Scalar value{};
  VariablePtr variable;
  std::string text;
  Exprs operands;
  Exprs template_arguments;
};

struct Statement;
using Statements = std::vector<Statement>;

struct Statement {
  enum class Kind : std::uint8_t {
    declare,   ///< `variable`, from one expression, or an object from its constructor's arguments.
    assign,    ///< (target, value).
    evaluate,  ///< (expression).
    count,     ///< `variable` over (start, end, step).
    repeat,    ///< While (condition).
    branch,    ///< (condition).
    scope,
    exit,
    lambda,  ///< `variable` with `parameters`.
    launch,  ///< The kernel `variable` with (grid, block, shared bytes, stream, arguments...).
    comment,
  };
  /// For `unroll`, which is otherwise a count, or 0 to leave it to the CUDA compiler.
  static constexpr int kUnrollFully = -1;

  Kind kind = Kind::comment;
  VariablePtr variable;
  Exprs exprs;
  Statements body;
  Statements otherwise;
  std::vector<VariablePtr> parameters;
  std::string text;
  int unroll = 0;
  Location location;  ///< Unset in a launcher.
};

Expr constant(DType type, Scalar value);
/// An `int` if it fits.
Expr number(std::int64_t value);
Expr truth(bool value);
Expr string(std::string text);
Expr type_argument(DType type);
Expr use(VariablePtr variable);
/// A name from CUDA or from Heddle's headers.
Expr builtin(std::string name, DType type = DType::i32);
Expr call(std::string function, DType type, Exprs operands, Exprs template_arguments = {});
Expr method(Expr object, std::string member, Exprs operands = {}, Exprs template_arguments = {});
Expr subscript(Expr array, const Exprs& indices);
Expr list(Exprs items);
/// The same expression, of which more is known.
Expr within(const Expr& expr, const ir::Interval& interval);

bool is_constant(const Expr& expr, std::int64_t value);

std::set<const Variable*> variables_in(const Statements& statements);

/// Folds single-use temporaries into their users, drops unused declarations, and turns simple
/// branches into `?:`, so that the code reads as if written by hand.
void tidy(Statements& statements);

}  // namespace heddle::lower
