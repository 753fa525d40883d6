#include "values/compare.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "files/scalar_text.hpp"
#include "values/print.hpp"

namespace heddle {
namespace {

constexpr std::int64_t kMostSamples = 1 << 16;

/// Below this, floats are evenly spaced, and one step is a large relative error.
double least_normal(DType type) {
  if (type == DType::f16) return 0x1p-14;
  if (type == DType::f64) return std::numeric_limits<double>::min();
  return std::numeric_limits<float>::min();
}

/// The 90th percentile of the finite, non-zero magnitudes. Unlike with a mean, a few huge elements
/// cannot hide errors in the rest.
double typical_magnitude(const HostArray& array) {
  std::vector<double> magnitudes;
  const std::int64_t stride = (array.count() / kMostSamples) | 1;
  for (std::int64_t at = 0; at < array.count(); at += stride) {
    const double magnitude = std::abs(array.get(at).real);
    if (std::isfinite(magnitude) && magnitude > 0) magnitudes.push_back(magnitude);
  }
  if (magnitudes.empty()) return 0;
  const auto percentile = magnitudes.begin() + (std::ssize(magnitudes) - 1) * 9 / 10;
  std::ranges::nth_element(magnitudes, percentile);
  return *percentile;
}

double float_error(double actual, double expected, double least_scale) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return 0;
  if (!std::isfinite(actual) || !std::isfinite(expected)) {
    return std::numeric_limits<double>::infinity();
  }
  return std::abs(actual - expected) / std::max(std::abs(expected), least_scale);
}

/// Subtracts as integers, because neighbouring 64-bit values are one `double`.
double integer_error(DType type, std::int64_t actual, std::int64_t expected) {
  const auto a = static_cast<std::uint64_t>(actual);
  const auto b = static_cast<std::uint64_t>(expected);
  const bool above = type == DType::u64 ? a > b : actual > expected;
  return static_cast<double>(above ? a - b : b - a);
}

struct Errors {
  double largest = 0;
  std::int64_t largest_at = 0;
  std::int64_t past_tolerance = 0;
};

Errors measure(const HostArray& actual, const HostArray& expected, double tolerance) {
  const DType type = expected.type();
  const double least_scale =
      is_float(type) ? std::max(typical_magnitude(expected), least_normal(type)) : 0;
  Errors errors;
  const std::int64_t count = expected.count();
  for (std::int64_t at = 0; at < count; ++at) {
    const Scalar got = actual.get(at);
    const Scalar wanted = expected.get(at);
    const double error = is_float(type) ? float_error(got.real, wanted.real, least_scale)
                                        : integer_error(type, got.integer, wanted.integer);
    if (error > tolerance) ++errors.past_tolerance;
    if (error > errors.largest) {
      errors.largest = error;
      errors.largest_at = at;
    }
  }
  return errors;
}

}  // namespace

double tolerance_of(DType type) {
  switch (type) {
    case DType::f16: return 2e-3;
    case DType::bf16: return 2e-2;
    case DType::f32: return 1e-4;
    case DType::f64: return 1e-10;
    default: return 0;
  }
}

Comparison compare(std::string_view name, const HostArray& actual, const HostArray& expected,
                   double least_tolerance) {
  const DType type = expected.type();
  if (actual.type() != type || actual.shape() != expected.shape()) {
    return {.agrees = false,
            .report =
                fmt::format("{} differs: it is {}{}, expected {}{}", name, name_of(actual.type()),
                            to_string(actual.shape()), name_of(type), to_string(expected.shape()))};
  }
  const double tolerance = is_float(type) ? std::max(tolerance_of(type), least_tolerance) : 0;
  const Errors errors = measure(actual, expected, tolerance);
  const bool agrees = errors.past_tolerance == 0;
  std::string report = agrees ? fmt::format("{} agrees", name)
                              : fmt::format("{} differs in {} of {} elements", name,
                                            errors.past_tolerance, expected.count());
  report += fmt::format(": largest error {:.3g} (tolerance {})", errors.largest, tolerance);
  if (errors.largest > 0) {
    const std::int64_t at = errors.largest_at;
    report += fmt::format(
        " at {}, which is {}, expected {}", format_element_name(name, expected.shape(), at),
        format_scalar(type, actual.get(at)), format_scalar(type, expected.get(at)));
  }
  return {.agrees = agrees, .report = report};
}

}  // namespace heddle
