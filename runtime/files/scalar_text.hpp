#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "heddle/dtype.hpp"

// Numbers as text, the same in every locale.

namespace heddle {

/// Whether `text` is a decimal or `0x` number, `nan`, `inf`, `true` or `false`, in either case.
bool is_scalar_text(std::string_view text);

/// Nothing if `text` is not a scalar, or if `type` cannot hold it. Integers are exact however they
/// are spelt ("1e3", "2.0"). Floats may round, but not to infinity.
std::optional<Scalar> parse_scalar(DType type, std::string_view text);

/// The shortest text that reads back as the same value of `type`.
std::string format_scalar(DType type, Scalar value);

/// The least and greatest values of `bool` or an integer type.
std::int64_t least_value(DType type);
std::uint64_t greatest_value(DType type);

/// For example "u8 (whole numbers from 0 to 255)".
std::string describe_range(DType type);

/// `text` with its ASCII capitals made small.
std::string lower_case(std::string_view text);

}  // namespace heddle
