#pragma once

#include <string>
#include <string_view>

#include "heddle/host_array.hpp"

namespace heddle {

/// One line, such as "[[1, 2], [3, 4]]". Past 1,000 elements it shows only the ends of each axis,
/// and then the type and shape.
std::string format_array(const HostArray& array);

/// Every element, as JSON. NaN and the infinities are the strings "nan", "inf" and "-inf".
std::string format_array_as_json(const HostArray& array);

/// The element at the row-major place `at`, such as "x[1, 2]". For a scalar, just the name.
std::string format_element_name(std::string_view name, const Shape& shape, std::int64_t at);

}  // namespace heddle
