#include "heddle/host_array.hpp"

#include <algorithm>
#include <new>
#include <utility>

#include "heddle/error.hpp"
#include "heddle/signature.hpp"

namespace heddle {

std::int64_t element_count(const Shape& shape) {
  if (std::ranges::find(shape, 0) != shape.end()) return 0;
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(count, extent, &count) || count > kLargestSize) {
      throw Error(Error::Kind::program, "an array of shape " + to_string(shape) + " is too large");
    }
  }
  return count;
}

std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const std::int64_t extent : shape) {
    if (text.size() > 1) text += ", ";
    text += std::to_string(extent);
  }
  return text + "]";
}

HostArray::HostArray(DType type, Shape shape) : type_(type), shape_(std::move(shape)) {
  const std::int64_t bytes = element_count(shape_) * size_of(type);
  try {
    bytes_.resize(bytes);
  } catch (const std::bad_alloc&) {
    throw Error(Error::Kind::device, "out of host memory: an array of shape " + to_string(shape_) +
                                         " needs " + std::to_string(bytes) + " bytes");
  }
}

void HostArray::truncate(std::int64_t count) {
  shape_ = {count};
  bytes_.resize(count * size_of(type_));
}

Shape shape_of(const Port& port, const Sizes& sizes) {
  Shape shape;
  for (const Extent& extent : port.shape) {
    shape.push_back(extent.evaluate(sizes));
    if (shape.back() < 0) {
      throw Error(Error::Kind::program, "the extent '" + extent.text + "' of '" + port.name +
                                            "' is negative: " + std::to_string(shape.back()));
    }
  }
  return shape;
}

}  // namespace heddle
