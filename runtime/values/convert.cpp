#include "values/convert.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "files/scalar_text.hpp"
#include "heddle/error.hpp"
#include "values/print.hpp"

namespace heddle {
namespace {

std::optional<Scalar> float_to_integer(double value, DType to) {
  // The greatest 64-bit values round up as doubles, so the bound is the power of two above them.
  const double bound = static_cast<double>(greatest_value(to)) + 1;
  const bool fits = value >= static_cast<double>(least_value(to)) && value < bound;
  if (!fits || value != std::trunc(value)) return std::nullopt;
  if (to != DType::u64) return Scalar{.integer = static_cast<std::int64_t>(value)};
  return Scalar{.integer = static_cast<std::int64_t>(static_cast<std::uint64_t>(value))};
}

std::optional<Scalar> convert_scalar(DType from, Scalar value, DType to) {
  if (is_float(to)) {
    const double real = to_double(from, value);
    if (std::isfinite(real) && std::isinf(round_to(to, real))) return std::nullopt;
    return Scalar{.real = real};
  }
  if (is_float(from)) return float_to_integer(value.real, to);
  const bool negative = from != DType::u64 && value.integer < 0;
  const bool fits = negative ? value.integer >= least_value(to)
                             : static_cast<std::uint64_t>(value.integer) <= greatest_value(to);
  return fits ? std::optional(value) : std::nullopt;
}

}  // namespace

HostArray convert(HostArray array, DType type, std::string_view name) {
  if (array.type() == type) return array;
  HostArray converted(type, array.shape());
  const std::int64_t count = array.count();
  for (std::int64_t at = 0; at < count; ++at) {
    const std::optional<Scalar> value = convert_scalar(array.type(), array.get(at), type);
    if (!value) {
      throw Error(Error::Kind::program,
                  fmt::format("{} is {}, which does not fit {}",
                              format_element_name(name, array.shape(), at),
                              format_scalar(array.type(), array.get(at)), describe_range(type)));
    }
    converted.set(at, *value);
  }
  return converted;
}

HostArray luma(const HostArray& image, bool for_floats) {
  const Shape& shape = image.shape();
  const std::int64_t channels = shape[2];
  HostArray grey(for_floats ? DType::f64 : image.type(), {shape[0], shape[1]});
  for (std::int64_t at = 0; at < grey.count(); ++at) {
    const auto sample = [&](int channel) { return image.get(at * channels + channel).integer; };
    // In whole thousandths, so that a grey pixel keeps its value exactly.
    const std::int64_t weighted =
        channels < 3 ? 1000 * sample(0) : 299 * sample(0) + 587 * sample(1) + 114 * sample(2);
    grey.set(at, for_floats ? Scalar{.real = static_cast<double>(weighted) / 1000}
                            : Scalar{.integer = (weighted + 500) / 1000});
  }
  return grey;
}

HostArray reshaped(const HostArray& array, const Shape& shape) {
  HostArray result(array.type(), shape);
  std::copy_n(array.data(), result.byte_count(), result.data());
  return result;
}

double to_double(DType type, Scalar value) {
  if (is_float(type)) return value.real;
  if (type == DType::u64) return static_cast<double>(static_cast<std::uint64_t>(value.integer));
  return static_cast<double>(value.integer);
}

}  // namespace heddle
