#pragma once

#include "ir/primitive.hpp"
#include "lower/kernel_ir.hpp"

// The language's operations as expressions. An `i64` is computed as an `int` wherever its range
// allows, and a plain C operator stands wherever it is sure to mean the same.

namespace heddle::lower {

/// A node that may have any value of its type.
Expr make(Node node);

/// `int` or `i64`.
DType index_type(const ir::Interval& interval);

/// The language's cast.
Expr convert(const Expr& value, DType to);
/// The same value. If it is an integer, the CUDA compiler cannot tell how it was computed.
Expr opaque(const Expr& value);
/// `type` is the language's type of the operands.
Expr apply(ir::Primitive primitive, DType type, const Exprs& operands);
/// The approximate intrinsic for an operation on `f32`, or null if it has none.
Expr approximate(ir::Primitive primitive, const Exprs& operands);
Expr resolve_border(ir::Border border, const Expr& index, const Expr& extent);
Expr is_inside(const Expr& index, const Expr& extent);

// On indices.
Expr add(const Expr& a, const Expr& b);
Expr sub(const Expr& a, const Expr& b);
Expr mul(const Expr& a, const Expr& b);
Expr div(const Expr& a, const Expr& b);
Expr mod(const Expr& a, const Expr& b);
Expr equal(const Expr& a, const Expr& b);
Expr less(const Expr& a, const Expr& b);
Expr less_equal(const Expr& a, const Expr& b);
Expr smaller(const Expr& a, const Expr& b);
/// `row * length + column`, known to be an element's offset among at most `count`.
Expr offset_in(const Expr& row, const Expr& length, const Expr& column, ir::Wide count);
Expr address_in(const Expr& pointer, const Expr& offset);

// On conditions.
Expr both(const Expr& a, const Expr& b);
/// Keeps `b` in parentheses, where `both` makes one chain.
Expr both_apart(const Expr& a, const Expr& b);
Expr negate(const Expr& condition);
Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false);

}  // namespace heddle::lower
