#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ir/interval.hpp"
#include "ir/primitive.hpp"
#include "support/diagnostics.hpp"

// The rules for numbers. Each function throws a Diagnostic for what they forbid.

namespace heddle::sema {

/// The value of an expression made only of literals.
struct Literal {
  bool is_real = false;
  ir::Wide integer = 0;
  double real = 0;

  double as_real() const { return is_real ? real : static_cast<double>(integer); }
  /// Converts as a cast does.
  Scalar as(DType type) const;
};

/// The type of one value. Shapes are checked later, once calls are inlined.
struct Type {
  /// A flexible value has no type of its own, and takes the one that its context needs.
  enum class Flexibility : std::uint8_t { fixed, integer, real };

  DType element = DType::f32;  ///< If flexible, what it is without a context.
  int rank = 0;
  Flexibility flexibility = Flexibility::fixed;
  ir::Interval integers;       ///< Of a flexible integer: the literals that it may be.
  double largest_real = 0;     ///< Of a flexible real: its largest finite literal.
  bool is_complement = false;  ///< Made by `~`, so it also fits an unsigned type.
  bool is_quotient = false;    ///< An integer that came from a division.
  bool is_filtered = false;
  std::optional<Literal> literal;

  static Type of(const Literal& literal);
  static Type flexible_real(int rank);

  bool is_flexible() const { return flexibility != Flexibility::fixed; }
  Type with_rank(int new_rank) const;
};

/// One value, or the members of a tuple.
using Types = std::vector<Type>;

/// A typed piece of source.
struct Typed {
  Type type;
  Location location;
};

/// How an operator or built-in is computed.
struct Operation {
  Type result;
  DType computed_in;  ///< Unless the result is flexible: then it is computed in its own type.
};

/// The arithmetic type that a storage type or `bool` is computed in.
DType promoted(DType type);
/// "f32", "an array of f32 with 2 axes", "a tuple (f32, i64)".
std::string describe(const Types& types);

/// The value without a context.
Type settled(const Typed& value);
/// Checks that the value converts to `destination` implicitly.
void check_conversion(const Typed& value, DType destination);
/// The type of a value that may be any one of `choices`, as with `?:`.
Type either_type(const std::vector<Typed>& choices);
/// `name` is the operator or built-in as it is spelt, at `location`.
Operation check_operation(ir::Primitive primitive, std::string_view name, Location location,
                          const std::vector<Typed>& operands);
/// The rank of an element-by-element operation.
int common_rank(const std::vector<Typed>& operands);

/// The primitive for a binary operator, or for "min" or "max".
ir::Primitive binary_primitive(std::string_view spelling);

/// Exactly for integers, and in `f64` for reals.
Literal fold(ir::Primitive primitive, const std::vector<Literal>& operands, Location location);

}  // namespace heddle::sema
