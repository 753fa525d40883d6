#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "heddle/dtype.hpp"
#include "heddle/host_array.hpp"

namespace heddle {

/// The value of each of a function's sizes, in the order of Signature::sizes.
using Sizes = std::vector<std::int64_t>;

/// No size may be larger, which lets the compiler prove that index arithmetic cannot wrap.
inline constexpr std::int64_t kLargestSize = std::int64_t{1} << 48;

/// One axis of a parameter or result.
struct Extent {
  std::string text;         ///< As written, such as "n - k + 1".
  std::optional<int> size;  ///< Set when the extent is a bare size: its place in Sizes.
  std::function<std::int64_t(const Sizes&)> evaluate;
};

/// A parameter or a result.
struct Port {
  std::string name;
  DType type = DType::f32;
  std::vector<Extent> shape;  ///< Empty for a scalar.
  std::optional<int> size;    ///< Set for a `size` parameter (an `i64`): its place in Sizes.
  std::optional<Scalar> default_value;  ///< Only on scalar parameters.
  bool filtered = false;                ///< A `[?]` result. Its one extent is its capacity.
};

/// What a caller needs to know about an entry point.
struct Signature {
  std::string name;
  std::vector<std::string> sizes;  ///< Those named in shapes, and the `size` parameters.
  std::vector<Port> parameters;
  std::vector<Port> results;
};

/// Throws an Error that names the port and the extent if one comes out negative.
Shape shape_of(const Port& port, const Sizes& sizes);

}  // namespace heddle
