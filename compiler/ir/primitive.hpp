#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "heddle/dtype.hpp"

namespace heddle::ir {

/// A pure, total operation on scalars. Its operands share one arithmetic type, except a shift's
/// count, `select`'s condition, and that `select` and `cast` also take storage types.
// clang-format off
enum class Primitive : std::uint8_t {
  add, sub, mul, div, mod, neg,
  bit_and, bit_or, bit_xor, bit_not, shift_left, shift_right,
  equal, not_equal, less, less_equal, greater, greater_equal,
  select, cast,
  // Built-in functions, named as in the language.
  abs, min, max, popcount, clz,
  // From here on, their operands are floats.
  isnan, isinf, floor, ceil, round, trunc, sqrt, rsqrt, cbrt,
  exp, exp2, expm1, log, log2, log10, log1p,
  sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, erf, erfc,
  pow, atan2, hypot, copysign, fma,
};
// clang-format on

std::string_view name_of(Primitive primitive);
int arity_of(Primitive primitive);
std::optional<Primitive> find_builtin(std::string_view name);
/// The type of the result, for anything but a cast.
DType result_type(Primitive primitive, DType operand);

constexpr bool is_comparison(Primitive p) {
  return p >= Primitive::equal && p <= Primitive::greater_equal;
}
constexpr bool is_extremum(Primitive p) { return p == Primitive::min || p == Primitive::max; }
constexpr bool is_shift(Primitive p) {
  return p == Primitive::shift_left || p == Primitive::shift_right;
}
constexpr bool needs_floats(Primitive p) { return p >= Primitive::isnan; }

/// What an index outside an axis stands for.
enum class Border : std::uint8_t { clamp, wrap, mirror, reflect };

std::string_view name_of(Border border);

}  // namespace heddle::ir
