#pragma once

#include <cstdint>
#include <vector>

#include "ir/ir.hpp"

// The meaning of the scalar operations, for folding, for the interpreter and for host steps.

namespace heddle::ir {

/// `type` is that of the first operand (the second for `select`); `result` matters to a cast.
Scalar evaluate(Primitive primitive, DType type, DType result, const Scalar* operands);

/// A primitive, pick, border or `inside`, apart from any fault.
Scalar evaluate(const Op& op, std::vector<Scalar> operands);

Scalar convert(Scalar value, DType from, DType to);

/// The position inside the axis that `index` stands for, or 0 if the axis is empty.
std::int64_t resolve_border(Border border, std::int64_t index, std::int64_t extent);

/// The least or greatest value of a type: an infinity for a float.
Scalar far_end(DType type, bool greatest);

}  // namespace heddle::ir
