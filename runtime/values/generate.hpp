#pragma once

#include <cstdint>
#include <string_view>

#include "heddle/host_array.hpp"

namespace heddle {

HostArray filled_array(DType type, const Shape& shape, Scalar value);

/// Floats in [0, 1), integers in [0, 256) (for i8, [0, 128)), or bools. The values depend only on
/// the type, the seed, the name and the element's place.
HostArray random_array(DType type, const Shape& shape, std::uint64_t seed, std::string_view name);

}  // namespace heddle
