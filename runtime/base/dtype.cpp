#include "heddle/dtype.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace heddle {
namespace {

constexpr std::array<std::string_view, 13> kNames = {
    "bool", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "bf16", "f32", "f64"};

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <class T>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T, class From>
void store(From value, void* to) {
  const T narrowed = static_cast<T>(value);
  std::memcpy(to, &narrowed, sizeof narrowed);
}

/// Rounds once, straight from `double`: going through `float` would round twice.
double round_to_format(double value, int fraction_bits, int largest_exponent) {
  if (!std::isfinite(value) || value == 0) return value;
  const int exponent = std::max(std::ilogb(value), 1 - largest_exponent);
  const double step = std::ldexp(1.0, exponent - fraction_bits);
  const double rounded = std::nearbyint(value / step) * step;
  const bool overflows = std::abs(rounded) >= std::ldexp(1.0, largest_exponent + 1);
  return overflows ? std::copysign(kInfinity, value) : rounded;
}

double decode_f16(std::uint16_t bits) {
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  double magnitude = std::ldexp(exponent == 0 ? fraction * 2 : fraction + 1024, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? kInfinity : std::nan("");
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

int encode_f16(double value) {
  if (std::isnan(value)) return 0x7e00;
  const int sign = std::signbit(value) ? 0x8000 : 0;
  const double magnitude = std::abs(round_to(DType::f16, value));
  if (magnitude == 0) return sign;
  if (std::isinf(magnitude)) return sign | 0x7c00;
  // A normal number's leading one carries into the exponent field.
  const int exponent = std::max(std::ilogb(magnitude), -14);
  return sign | (((exponent + 14) << 10) + static_cast<int>(std::ldexp(magnitude, 10 - exponent)));
}

std::uint32_t encode_bf16(double value) {
  if (std::isnan(value)) return 0x7fc0;
  return std::bit_cast<std::uint32_t>(static_cast<float>(round_to(DType::bf16, value))) >> 16;
}

}  // namespace

std::string_view name_of(DType type) { return kNames[static_cast<std::size_t>(type)]; }

std::optional<DType> parse_dtype(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<DType>(found - kNames.begin());
}

double round_to(DType type, double value) {
  switch (type) {
    case DType::f16: return round_to_format(value, 10, 15);
    case DType::bf16: return round_to_format(value, 7, 127);
    case DType::f32: return static_cast<float>(value);
    default: return value;
  }
}

Scalar load_scalar(DType type, const void* from) {
  switch (type) {
    case DType::boolean: return {.integer = load<std::uint8_t>(from) != 0 ? 1 : 0};
    case DType::i8: return {.integer = load<std::int8_t>(from)};
    case DType::u8: return {.integer = load<std::uint8_t>(from)};
    case DType::i16: return {.integer = load<std::int16_t>(from)};
    case DType::u16: return {.integer = load<std::uint16_t>(from)};
    case DType::i32: return {.integer = load<std::int32_t>(from)};
    case DType::u32: return {.integer = load<std::uint32_t>(from)};
    case DType::i64:
    case DType::u64: return {.integer = load<std::int64_t>(from)};
    case DType::f16: return {.real = decode_f16(load<std::uint16_t>(from))};
    case DType::bf16:
      return {.real = std::bit_cast<float>(std::uint32_t{load<std::uint16_t>(from)} << 16)};
    case DType::f32: return {.real = load<float>(from)};
    case DType::f64: break;
  }
  return {.real = load<double>(from)};
}

void store_scalar(DType type, Scalar value, void* to) {
  switch (type) {
    case DType::boolean: store<bool>(value.integer, to); break;
    case DType::i8:
    case DType::u8: store<std::uint8_t>(value.integer, to); break;
    case DType::i16:
    case DType::u16: store<std::uint16_t>(value.integer, to); break;
    case DType::i32:
    case DType::u32: store<std::uint32_t>(value.integer, to); break;
    case DType::i64:
    case DType::u64: store<std::int64_t>(value.integer, to); break;
    case DType::f16: store<std::uint16_t>(encode_f16(value.real), to); break;
    case DType::bf16: store<std::uint16_t>(encode_bf16(value.real), to); break;
    case DType::f32: store<float>(value.real, to); break;
    case DType::f64: store<double>(value.real, to); break;
  }
}

}  // namespace heddle
