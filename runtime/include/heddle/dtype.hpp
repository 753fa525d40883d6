#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace heddle {

/// The type of a scalar, or of an array's elements.
enum class DType : std::uint8_t {
  boolean,
  i8,
  u8,
  i16,
  u16,
  i32,
  u32,
  i64,
  u64,
  f16,
  bf16,
  f32,
  f64
};

/// The spelling in a `.hd` file.
std::string_view name_of(DType type);
std::optional<DType> parse_dtype(std::string_view name);

constexpr bool is_float(DType type) { return type >= DType::f16; }
constexpr bool is_integer(DType type) { return type != DType::boolean && !is_float(type); }
constexpr bool is_signed_integer(DType type) {
  return type == DType::i8 || type == DType::i16 || type == DType::i32 || type == DType::i64;
}

constexpr int size_of(DType type) {
  switch (type) {
    case DType::boolean:
    case DType::i8:
    case DType::u8: return 1;
    case DType::i16:
    case DType::u16:
    case DType::f16:
    case DType::bf16: return 2;
    case DType::i32:
    case DType::u32:
    case DType::f32: return 4;
    default: return 8;
  }
}

/// One value of any type; the type travels separately. `real` holds every float exactly, and
/// `integer` holds the rest: sign-extended, a `bool` as 0 or 1, a `u64` as its bits.
union Scalar {
  std::int64_t integer;
  double real;
};

Scalar load_scalar(DType type, const void* from);
/// Floats round to nearest even, and integers wrap.
void store_scalar(DType type, Scalar value, void* to);
/// The nearest value of the float type `type`.
double round_to(DType type, double value);

}  // namespace heddle
