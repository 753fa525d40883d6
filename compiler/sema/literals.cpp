// Arithmetic on literals, which have no type yet.

#include <algorithm>
#include <array>

#include "ir/evaluate.hpp"
#include "sema/types.hpp"

namespace heddle::sema {
namespace {

using ir::Primitive;
using ir::Wide;

[[noreturn]] void fail_too_large(Location location) {
  throw Diagnostic{location, "this constant does not fit in 64 bits",
                   "for arithmetic that wraps, cast an operand: 'u64(x)'"};
}

Wide exact_product(Wide a, Wide b, Location location) {
  Wide product = 0;
  if (__builtin_mul_overflow(a, b, &product)) fail_too_large(location);
  return product;
}

Wide fold_integers(Primitive primitive, Wide a, Wide b, Location location) {
  if (ir::is_shift(primitive) && (b < 0 || b > 64)) {
    throw Diagnostic{location, "a literal can only be shifted by 0 to 64 bits"};
  }
  switch (primitive) {
    case Primitive::add: return a + b;
    case Primitive::sub: return a - b;
    case Primitive::mul: return exact_product(a, b, location);
    case Primitive::div: return ir::floor_divide(a, b);
    case Primitive::mod: return ir::floor_modulo(a, b);
    case Primitive::neg: return -a;
    case Primitive::bit_and: return a & b;
    case Primitive::bit_or: return a | b;
    case Primitive::bit_xor: return a ^ b;
    case Primitive::bit_not: return ~a;
    case Primitive::shift_left: return exact_product(a, Wide{1} << b, location);
    case Primitive::shift_right: return a >> b;
    case Primitive::abs: return std::max(a, -a);
    case Primitive::min: return std::min(a, b);
    default: return std::max(a, b);
  }
}

}  // namespace

Scalar Literal::as(DType type) const {
  if (is_real) return ir::convert({.real = real}, DType::f64, type);
  const Scalar bits{.integer = static_cast<std::int64_t>(integer)};
  if (integer < ir::Interval::of(DType::i64).least && is_float(type)) {
    return {.real = round_to(type, as_real())};
  }
  return ir::convert(bits, integer < 0 ? DType::i64 : DType::u64, type);
}

Literal fold(Primitive primitive, const std::vector<Literal>& operands, Location location) {
  if (ir::needs_floats(primitive) || std::ranges::any_of(operands, &Literal::is_real)) {
    std::array<Scalar, 3> reals{};
    std::ranges::transform(operands, reals.begin(),
                           [](const Literal& l) { return l.as(DType::f64); });
    return {.is_real = true,
            .real = ir::evaluate(primitive, DType::f64, DType::f64, reals.data()).real};
  }
  const Wide result =
      fold_integers(primitive, operands.front().integer, operands.back().integer, location);
  constexpr Wide kLargest = Wide{1} << 64;
  if (result > kLargest || result < -kLargest) fail_too_large(location);
  return {.integer = result};
}

}  // namespace heddle::sema
