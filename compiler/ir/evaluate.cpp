#include "ir/evaluate.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "ir/interval.hpp"
#include "support/diagnostics.hpp"

namespace heddle::ir {
namespace {

Scalar truth(bool value) { return {.integer = value ? 1 : 0}; }

Scalar wrap_to(DType type, Wide value) {
  switch (type) {
    case DType::boolean: return {.integer = static_cast<std::int64_t>(value & 1)};
    case DType::i8: return {.integer = static_cast<std::int8_t>(value)};
    case DType::u8: return {.integer = static_cast<std::uint8_t>(value)};
    case DType::i16: return {.integer = static_cast<std::int16_t>(value)};
    case DType::u16: return {.integer = static_cast<std::uint16_t>(value)};
    case DType::i32: return {.integer = static_cast<std::int32_t>(value)};
    case DType::u32: return {.integer = static_cast<std::uint32_t>(value)};
    default: return {.integer = static_cast<std::int64_t>(value)};
  }
}

template <class T>
bool compare(Primitive primitive, T a, T b) {
  switch (primitive) {
    case Primitive::equal: return a == b;
    case Primitive::not_equal: return a != b;
    case Primitive::less: return a < b;
    case Primitive::less_equal: return a <= b;
    case Primitive::greater: return a > b;
    default: return a >= b;
  }
}

Wide integer_result(Primitive primitive, int width, Wide a, Wide b) {
  const auto bits = static_cast<std::uint64_t>(a);
  const std::uint64_t own_bits = width == 64 ? bits : static_cast<std::uint32_t>(bits);
  const int shift = static_cast<int>(b & (width - 1));
  switch (primitive) {
    case Primitive::add: return a + b;
    case Primitive::sub: return a - b;
    case Primitive::mul: return bits * static_cast<std::uint64_t>(b);
    case Primitive::div: return floor_divide(a, b);
    case Primitive::mod: return floor_modulo(a, b);
    case Primitive::neg: return -a;
    case Primitive::bit_and: return a & b;
    case Primitive::bit_or: return a | b;
    case Primitive::bit_xor: return a ^ b;
    case Primitive::bit_not: return ~a;
    case Primitive::shift_left: return bits << shift;
    case Primitive::shift_right: return a >> shift;
    case Primitive::abs: return std::max(a, -a);
    case Primitive::min: return std::min(a, b);
    case Primitive::max: return std::max(a, b);
    case Primitive::popcount: return std::popcount(own_bits);
    case Primitive::clz: return std::countl_zero(own_bits) - (64 - width);
    default: internal_error("not an operation on integers");
  }
}

double float_modulo(double a, double b) {
  const double remainder = std::fmod(a, b);
  if (remainder == 0) return std::copysign(0.0, b);
  return (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

double float_result(Primitive primitive, double a, double b) {
  switch (primitive) {
    case Primitive::add: return a + b;
    case Primitive::sub: return a - b;
    case Primitive::mul: return a * b;
    case Primitive::div: return a / b;
    case Primitive::mod: return float_modulo(a, b);
    case Primitive::neg: return -a;
    case Primitive::abs: return std::abs(a);
    case Primitive::min: return std::isnan(a) || a < b ? a : b;
    case Primitive::max: return std::isnan(a) || a > b ? a : b;
    case Primitive::floor: return std::floor(a);
    case Primitive::ceil: return std::ceil(a);
    case Primitive::round: return std::nearbyint(a);
    case Primitive::trunc: return std::trunc(a);
    case Primitive::sqrt: return std::sqrt(a);
    case Primitive::rsqrt: return 1 / std::sqrt(a);
    case Primitive::cbrt: return std::cbrt(a);
    case Primitive::exp: return std::exp(a);
    case Primitive::exp2: return std::exp2(a);
    case Primitive::expm1: return std::expm1(a);
    case Primitive::log: return std::log(a);
    case Primitive::log2: return std::log2(a);
    case Primitive::log10: return std::log10(a);
    case Primitive::log1p: return std::log1p(a);
    case Primitive::sin: return std::sin(a);
    case Primitive::cos: return std::cos(a);
    case Primitive::tan: return std::tan(a);
    case Primitive::asin: return std::asin(a);
    case Primitive::acos: return std::acos(a);
    case Primitive::atan: return std::atan(a);
    case Primitive::sinh: return std::sinh(a);
    case Primitive::cosh: return std::cosh(a);
    case Primitive::tanh: return std::tanh(a);
    case Primitive::erf: return std::erf(a);
    case Primitive::erfc: return std::erfc(a);
    case Primitive::pow: return std::pow(a, b);
    case Primitive::atan2: return std::atan2(a, b);
    case Primitive::hypot: return std::hypot(a, b);
    case Primitive::copysign: return std::copysign(a, b);
    default: internal_error("not an operation on floats");
  }
}

/// An `f32` operation is done in `f64` and rounded, which is exact for + - * / and sqrt.
Scalar evaluate_float(Primitive primitive, DType type, const Scalar* operands) {
  const double a = operands[0].real;
  const double b = operands[1].real;
  if (is_comparison(primitive)) return truth(compare(primitive, a, b));
  if (primitive == Primitive::isnan) return truth(std::isnan(a));
  if (primitive == Primitive::isinf) return truth(std::isinf(a));
  if (primitive == Primitive::fma) {
    const double c = operands[2].real;
    return {.real = type == DType::f32 ? std::fmaf(a, b, c) : std::fma(a, b, c)};
  }
  const double result = float_result(primitive, a, b);
  return {.real = type == DType::f32 ? static_cast<float>(result) : result};
}

Scalar integer_to_float(Wide value, DType to) {
  // Folding the low bits into one keeps the step through `double` from rounding twice.
  constexpr Wide kExact = Wide{1} << 53;
  constexpr Wide kLowBits = 0x7ff;
  if (to != DType::f64 && std::max(value, -value) > kExact && (value & kLowBits) != 0) {
    value = (value & ~kLowBits) | (kLowBits + 1);
  }
  return {.real = round_to(to, static_cast<double>(value))};
}

Scalar float_to_integer(double value, DType to) {
  if (std::isnan(value)) return {.integer = 0};
  const Interval range = Interval::of(to);
  const auto whole = static_cast<Wide>(std::clamp(value, -1e30, 1e30));
  return wrap_to(to, std::clamp(whole, range.least, range.most));
}

}  // namespace

Scalar convert(Scalar value, DType from, DType to) {
  if (to == DType::boolean) return truth(is_float(from) ? value.real != 0 : value.integer != 0);
  if (!is_float(from)) {
    const Wide number = to_wide(from, value);
    return is_float(to) ? integer_to_float(number, to) : wrap_to(to, number);
  }
  return is_float(to) ? Scalar{.real = round_to(to, value.real)} : float_to_integer(value.real, to);
}

Scalar evaluate(Primitive primitive, DType type, DType result, const Scalar* operands) {
  if (primitive == Primitive::cast) return convert(operands[0], type, result);
  if (primitive == Primitive::select) return operands[operands[0].integer != 0 ? 1 : 2];
  if (is_float(type)) return evaluate_float(primitive, type, operands);
  const Wide a = to_wide(type, operands[0]);
  const Wide b = to_wide(type, operands[1]);
  if (is_comparison(primitive)) return truth(compare(primitive, a, b));
  return wrap_to(result, integer_result(primitive, 8 * size_of(type), a, b));
}

Scalar evaluate(const Op& op, std::vector<Scalar> operands) {
  const std::int64_t index = operands[0].integer;
  const std::int64_t extent = operands.back().integer;
  switch (op.kind) {
    case OpKind::pick:
      return operands[1 + resolve_border(Border::clamp, index, std::ssize(operands) - 1)];
    case OpKind::border: return {.integer = resolve_border(op.border, index, extent)};
    case OpKind::inside: return truth(index >= 0 && index < extent);
    default: break;
  }
  operands.resize(3);
  return evaluate(op.primitive, operand_type(op), op.result()->type, operands.data());
}

std::int64_t resolve_border(Border border, std::int64_t index, std::int64_t extent) {
  if (index >= 0 && index < extent) return index;
  if (extent <= 1) return 0;
  if (border == Border::clamp) return index < 0 ? 0 : extent - 1;
  if (border == Border::wrap) return static_cast<std::int64_t>(floor_modulo(index, extent));
  const std::int64_t repeated_edge = border == Border::mirror ? 1 : 0;
  const std::int64_t period = 2 * (extent - 1 + repeated_edge);
  const auto phase = static_cast<std::int64_t>(floor_modulo(index, period));
  return phase < extent ? phase : period - repeated_edge - phase;
}

Scalar far_end(DType type, bool greatest) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (is_float(type)) return {.real = greatest ? kInfinity : -kInfinity};
  return wrap_to(type, greatest ? Interval::of(type).most : Interval::of(type).least);
}

}  // namespace heddle::ir
