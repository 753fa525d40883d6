// What the image formats share.

#include <algorithm>
#include <cmath>

#include "files/formats.hpp"

namespace heddle {
namespace {

constexpr std::int64_t kWhite = 255;

std::int64_t to_sample(DType type, Scalar value) {
  if (type == DType::boolean) return value.integer * kWhite;
  if (is_float(type)) {
    return std::isnan(value.real) ? 0 : std::lrint(std::clamp<double>(value.real, 0, kWhite));
  }
  if (type == DType::u64 && value.integer < 0) return kWhite;
  return std::clamp<std::int64_t>(value.integer, 0, kWhite);
}

}  // namespace

Shape image_shape(std::int64_t height, std::int64_t width, std::int64_t channels) {
  return channels == 1 ? Shape{height, width} : Shape{height, width, channels};
}

HostArray stored_samples(const HostArray& image) {
  if (image.type() == DType::u8 || image.type() == DType::u16) {
    HostArray samples = image;
    swap_byte_order(samples);
    return samples;
  }
  HostArray samples(DType::u8, image.shape());
  for (std::int64_t at = 0; at < image.count(); ++at) {
    samples.set(at, {.integer = to_sample(image.type(), image.get(at))});
  }
  return samples;
}

}  // namespace heddle
