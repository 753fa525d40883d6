#include "ir/primitive.hpp"

#include <algorithm>
#include <array>

namespace heddle::ir {
namespace {

// clang-format off
constexpr auto kNames = std::to_array<std::string_view>({
    "add", "sub", "mul", "div", "mod", "neg",
    "and", "or", "xor", "not", "shl", "shr",
    "eq", "ne", "lt", "le", "gt", "ge",
    "select", "cast",
    "abs", "min", "max", "popcount", "clz",
    "isnan", "isinf", "floor", "ceil", "round", "trunc", "sqrt", "rsqrt", "cbrt",
    "exp", "exp2", "expm1", "log", "log2", "log10", "log1p",
    "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "erf", "erfc",
    "pow", "atan2", "hypot", "copysign", "fma"});
// clang-format on
static_assert(kNames.size() == static_cast<std::size_t>(Primitive::fma) + 1);

}  // namespace

std::string_view name_of(Primitive primitive) {
  return kNames[static_cast<std::size_t>(primitive)];
}

int arity_of(Primitive primitive) {
  using enum Primitive;
  if (primitive == select || primitive == fma) return 3;
  if (primitive == min || primitive == max || primitive >= pow) return 2;
  return primitive == neg || primitive == bit_not || primitive >= cast ? 1 : 2;
}

std::optional<Primitive> find_builtin(std::string_view name) {
  const auto* found =
      std::find(kNames.begin() + static_cast<int>(Primitive::abs), kNames.end(), name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<Primitive>(found - kNames.begin());
}

DType result_type(Primitive primitive, DType operand) {
  using enum Primitive;
  if (is_comparison(primitive) || primitive == isnan || primitive == isinf) return DType::boolean;
  return primitive == popcount || primitive == clz ? DType::i32 : operand;
}

std::string_view name_of(Border border) {
  constexpr std::array<std::string_view, 4> kBorders = {"clamp", "wrap", "mirror", "reflect"};
  return kBorders[static_cast<std::size_t>(border)];
}

}  // namespace heddle::ir
