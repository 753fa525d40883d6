#include "ir/interval.hpp"

#include <algorithm>

namespace heddle::ir {
namespace {

constexpr std::int64_t kLargestMultiple = std::int64_t{1} << 20;
constexpr Wide kBeyondEveryType = Wide{1} << 100;

Wide saturating_product(Wide a, Wide b) {
  Wide product = 0;
  if (!__builtin_mul_overflow(a, b, &product)) {
    return std::clamp(product, -kBeyondEveryType, kBeyondEveryType);
  }
  return (a < 0) == (b < 0) ? kBeyondEveryType : -kBeyondEveryType;
}

Interval over_corners(const Interval& a, const Interval& b, Wide (*operation)(Wide, Wide)) {
  const auto [least, most] = std::minmax({operation(a.least, b.least), operation(a.least, b.most),
                                          operation(a.most, b.least), operation(a.most, b.most)});
  return {least, most};
}

std::int64_t common_multiple(const Interval& a, const Interval& b) {
  return std::min(a.multiple, b.multiple);
}

}  // namespace

Interval Interval::of(DType type) {
  if (type == DType::boolean) return {0, 1};
  const Wide count = Wide{1} << (8 * size_of(type));
  return is_signed_integer(type) ? Interval{-count / 2, count / 2 - 1} : Interval{0, count - 1};
}

Interval Interval::exactly(Wide value) {
  const Wide capped = value | kLargestMultiple;
  return {value, value, static_cast<std::int64_t>(capped & -capped)};
}

bool Interval::fits(DType type) const { return least >= of(type).least && most <= of(type).most; }

Interval operator+(const Interval& a, const Interval& b) {
  return {a.least + b.least, a.most + b.most, common_multiple(a, b)};
}

Interval operator-(const Interval& a, const Interval& b) {
  return {a.least - b.most, a.most - b.least, common_multiple(a, b)};
}

Interval operator*(const Interval& a, const Interval& b) {
  Interval product = over_corners(a, b, saturating_product);
  product.multiple = std::min(a.multiple * b.multiple, kLargestMultiple);
  return product;
}

Interval floor_quotient(const Interval& a, const Interval& b) {
  if (b.least > 0) {
    Interval quotient = over_corners(a, b, floor_divide);
    const bool is_exact = b.is_constant() && a.multiple % b.least == 0;
    if (is_exact) quotient.multiple = static_cast<std::int64_t>(a.multiple / b.least);
    return quotient;
  }
  if (a.least >= 0 && b.least == 0) return {0, a.most};
  const Wide magnitude = std::max(a.most, -a.least);
  return {-magnitude, magnitude};
}

Interval floor_remainder(const Interval& a, const Interval& b) {
  Interval remainder{std::min<Wide>(b.least + 1, 0), std::max<Wide>(b.most - 1, 0),
                     common_multiple(a, b)};
  if (a.least >= 0) remainder.most = std::min(remainder.most, a.most);
  return remainder;
}

Interval smaller_of(const Interval& a, const Interval& b) {
  return {std::min(a.least, b.least), std::min(a.most, b.most), common_multiple(a, b)};
}

Interval larger_of(const Interval& a, const Interval& b) {
  return {std::max(a.least, b.least), std::max(a.most, b.most), common_multiple(a, b)};
}

Interval either_of(const Interval& a, const Interval& b) {
  return {std::min(a.least, b.least), std::max(a.most, b.most), common_multiple(a, b)};
}

Wide floor_divide(Wide a, Wide b) {
  if (b == 0) return 0;
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

Wide floor_modulo(Wide a, Wide b) { return b == 0 ? 0 : a - floor_divide(a, b) * b; }

Wide to_wide(DType type, Scalar value) {
  return type == DType::u64 ? Wide{static_cast<std::uint64_t>(value.integer)} : Wide{value.integer};
}

}  // namespace heddle::ir
