#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "heddle/dtype.hpp"

namespace heddle {

using Shape = std::vector<std::int64_t>;

/// Throws if the count does not fit in memory's address range.
std::int64_t element_count(const Shape& shape);
/// For example "[3, 4]".
std::string to_string(const Shape& shape);

/// A dense row-major array in ordinary host memory. A scalar has an empty shape.
class HostArray {
 public:
  HostArray() : HostArray(DType::f32, {0}) {}
  /// Filled with zeros. Throws an Error if the memory cannot be had.
  HostArray(DType type, Shape shape);

  DType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  std::int64_t count() const { return static_cast<std::int64_t>(bytes_.size()) / size_of(type_); }
  std::size_t byte_count() const { return bytes_.size(); }
  std::byte* data() { return bytes_.data(); }
  const std::byte* data() const { return bytes_.data(); }

  Scalar get(std::int64_t at) const { return load_scalar(type_, data() + at * size_of(type_)); }
  void set(std::int64_t at, Scalar value) {
    store_scalar(type_, value, data() + at * size_of(type_));
  }

  /// Keeps the first `count` elements of a vector.
  void truncate(std::int64_t count);

 private:
  DType type_;
  Shape shape_;
  std::vector<std::byte> bytes_;
};

}  // namespace heddle
