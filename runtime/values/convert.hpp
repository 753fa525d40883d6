#pragma once

#include <string_view>

#include "heddle/host_array.hpp"

namespace heddle {

/// Throws an Error that names the first element, as `name[i, j]`, that `type` cannot hold.
/// A float type may round a value, but not to infinity.
HostArray convert(HostArray array, DType type, std::string_view name);

/// The BT.601 luma of an `[h, w, c]` image, without its alpha. It is rounded, and keeps the image's
/// type, unless it is `for_floats`.
HostArray luma(const HostArray& image, bool for_floats);

/// The same elements in another shape of as many.
HostArray reshaped(const HostArray& array, const Shape& shape);

/// The nearest `double`.
double to_double(DType type, Scalar value);

}  // namespace heddle
