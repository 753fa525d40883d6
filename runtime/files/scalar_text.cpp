#include "files/scalar_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

namespace heddle {
namespace {

/// Whole floats below this print every digit: 2^28 is 268435456, though 268435460 reads back too.
constexpr double kLargestExactlyPrinted = 1e10;
/// Beyond every type's range, and far from overflowing.
constexpr std::int64_t kLargestExponent = 1'000'000'000;

/// A finite magnitude, exactly: `digits` times ten to the `exponent`. Zero has no digits.
struct Decimal {
  std::string digits;  ///< Without leading or trailing zeros.
  std::int64_t exponent = 0;
};

/// Removes a leading sign, and says whether it was a minus.
bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

bool all_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

template <class Number, class... Base>
std::optional<Number> parse_all(std::string_view text, Base... base) {
  Number value{};
  const auto [stop, error] =
      std::from_chars(text.data(), text.data() + text.size(), value, base...);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<std::int64_t> parse_exponent(std::string_view text) {
  const bool negative = take_sign(text);
  if (!all_digits(text)) return std::nullopt;
  const std::int64_t size =
      std::min(parse_all<std::int64_t>(text).value_or(kLargestExponent), kLargestExponent);
  return negative ? -size : size;
}

std::optional<Decimal> parse_decimal(std::string_view text) {
  Decimal decimal;
  if (const std::size_t mark = text.find('e'); mark != std::string_view::npos) {
    const std::optional<std::int64_t> exponent = parse_exponent(text.substr(mark + 1));
    if (!exponent) return std::nullopt;
    decimal.exponent = *exponent;
    text = text.substr(0, mark);
  }
  std::string& digits = decimal.digits;
  digits = text;
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    decimal.exponent -= static_cast<std::int64_t>(digits.size() - point);
  }
  if (!all_digits(digits)) return std::nullopt;
  digits.erase(0, digits.find_first_not_of('0'));
  for (; digits.ends_with('0'); digits.pop_back()) ++decimal.exponent;
  return decimal;
}

std::optional<std::uint64_t> whole_value(const Decimal& decimal) {
  if (decimal.digits.empty()) return 0;
  if (decimal.exponent < 0 || decimal.exponent > 20) return std::nullopt;
  return parse_all<std::uint64_t>(decimal.digits + std::string(decimal.exponent, '0'));
}

/// Removes the sign, and respells the rest as a decimal, "inf" or "nan" if it is a scalar.
std::string plain_magnitude(std::string_view text) {
  std::string magnitude = lower_case(text);
  if (magnitude == "true") return "1";
  if (magnitude == "false") return "0";
  if (take_sign(text) || magnitude.starts_with('+')) magnitude.erase(0, 1);
  if (magnitude == "infinity") return "inf";
  if (magnitude.starts_with("0x")) {
    if (const auto value = parse_all<std::uint64_t>(text.substr(2), 16)) {
      return std::to_string(*value);
    }
  }
  return magnitude;
}

std::optional<Scalar> parse_integer(DType type, bool negative, const std::string& magnitude) {
  const std::optional<Decimal> decimal = parse_decimal(magnitude);
  if (!decimal) return std::nullopt;
  const std::optional<std::uint64_t> size = whole_value(*decimal);
  const std::uint64_t limit =
      negative ? -static_cast<std::uint64_t>(least_value(type)) : greatest_value(type);
  if (!size || *size > limit) return std::nullopt;
  return Scalar{.integer = static_cast<std::int64_t>(negative ? -*size : *size)};
}

std::optional<double> parse_float_magnitude(DType type, const std::string& magnitude) {
  if (magnitude == "nan") return std::numeric_limits<double>::quiet_NaN();
  if (magnitude == "inf") return std::numeric_limits<double>::infinity();
  const std::optional<Decimal> decimal = parse_decimal(magnitude);
  if (!decimal) return std::nullopt;

  // An f32 that went through `double` would be rounded twice.
  const std::optional<double> value = type == DType::f32
                                          ? std::optional<double>(parse_all<float>(magnitude))
                                          : parse_all<double>(magnitude);
  if (!value) {
    const bool underflows = std::ssize(decimal->digits) + decimal->exponent < 0;
    return underflows ? std::optional(0.0) : std::nullopt;
  }
  const double rounded = round_to(type, *value);
  return std::isinf(rounded) ? std::nullopt : std::optional(rounded);
}

std::string format_float(DType type, double value) {
  if (std::isnan(value)) return "nan";
  const bool short_and_whole =
      std::abs(value) < kLargestExactlyPrinted && value == std::trunc(value);
  if (type == DType::f64 || short_and_whole || std::isinf(value)) return fmt::format("{}", value);
  if (type == DType::f32) return fmt::format("{}", static_cast<float>(value));
  for (int decimals = 0;; ++decimals) {
    const double shorter = parse_all<double>(fmt::format("{:.{}e}", value, decimals)).value_or(0);
    if (shorter == value || round_to(type, shorter) == value) return fmt::format("{}", shorter);
  }
}

}  // namespace

bool is_scalar_text(std::string_view text) {
  const std::string magnitude = plain_magnitude(text);
  return magnitude == "nan" || magnitude == "inf" || parse_decimal(magnitude).has_value();
}

std::optional<Scalar> parse_scalar(DType type, std::string_view text) {
  const bool negative = text.starts_with('-');
  const std::string magnitude = plain_magnitude(text);
  if (!is_float(type)) return parse_integer(type, negative, magnitude);
  const std::optional<double> size = parse_float_magnitude(type, magnitude);
  if (!size) return std::nullopt;
  return Scalar{.real = negative ? -*size : *size};
}

std::string format_scalar(DType type, Scalar value) {
  if (is_float(type)) return format_float(type, value.real);
  if (type == DType::boolean) return value.integer != 0 ? "true" : "false";
  if (type == DType::u64) return std::to_string(static_cast<std::uint64_t>(value.integer));
  return std::to_string(value.integer);
}

std::int64_t least_value(DType type) {
  return is_signed_integer(type) ? -static_cast<std::int64_t>(greatest_value(type)) - 1 : 0;
}

std::uint64_t greatest_value(DType type) {
  if (type == DType::boolean) return 1;
  const int bits = 8 * size_of(type) - (is_signed_integer(type) ? 1 : 0);
  return std::numeric_limits<std::uint64_t>::max() >> (64 - bits);
}

std::string describe_range(DType type) {
  switch (type) {
    case DType::boolean: return "bool (true, false, 0 or 1)";
    case DType::f16: return "f16 (magnitudes up to 65504)";
    case DType::bf16: return "bf16 (magnitudes up to 3.39e38)";
    case DType::f32: return "f32 (magnitudes up to 3.4e38)";
    case DType::f64: return "f64 (magnitudes up to 1.79e308)";
    default:
      return fmt::format("{} (whole numbers from {} to {})", name_of(type), least_value(type),
                         greatest_value(type));
  }
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lowered;
}

}  // namespace heddle
