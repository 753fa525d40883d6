// PGM and PPM: "P" and a digit, the width, height and largest sample as text, then the samples.

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "files/formats.hpp"

namespace heddle {
namespace {

constexpr std::int64_t kLargestSide = 0x7fffffff;

bool starts_with_space(std::string_view text) {
  return !text.empty() && std::string_view(" \t\n\v\f\r").find(text[0]) != std::string_view::npos;
}

/// Leaves the comment's line break.
void skip_comment(std::string_view& rest) {
  if (rest.starts_with('#')) rest.remove_prefix(std::min(rest.find_first_of("\r\n"), rest.size()));
}

std::int64_t take_number(std::string_view& rest, std::string_view what, std::int64_t least,
                         std::int64_t greatest) {
  for (skip_comment(rest); starts_with_space(rest); skip_comment(rest)) rest.remove_prefix(1);
  if (rest.empty()) throw MalformedFile(fmt::format("it is truncated: {} is missing", what));
  std::int64_t value = 0;
  const auto [stop, error] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
  rest.remove_prefix(stop - rest.data());
  const bool ends_cleanly = rest.empty() || rest.starts_with('#') || starts_with_space(rest);
  if (error != std::errc() || !ends_cleanly || value < least || value > greatest) {
    throw MalformedFile(
        fmt::format("{} is not a whole number from {} to {}", what, least, greatest));
  }
  return value;
}

void read_binary_samples(std::string_view rest, HostArray& image) {
  skip_comment(rest);
  // One space ends the header. After CR LF, only the length tells whether the LF is a sample.
  const std::size_t gap = rest.starts_with("\r\n") && rest.size() == image.byte_count() + 2 ? 2 : 1;
  if (rest.size() < gap + image.byte_count()) throw MalformedFile("it is truncated");
  std::memcpy(image.data(), rest.data() + gap, image.byte_count());
  swap_byte_order(image);
}

}  // namespace

HostArray read_netpbm(std::string_view contents) {
  const std::string_view magic = contents.substr(0, 2);
  const bool binary = magic == "P5" || magic == "P6";
  if (!binary && magic != "P2" && magic != "P3") {
    throw MalformedFile("it is not a PGM or PPM image, which starts with P2, P3, P5 or P6");
  }
  std::string_view rest = contents.substr(2);
  const std::int64_t channels = magic == "P3" || magic == "P6" ? 3 : 1;
  const std::int64_t width = take_number(rest, "the width", 1, kLargestSide);
  const std::int64_t height = take_number(rest, "the height", 1, kLargestSide);
  const std::int64_t largest = take_number(rest, "the largest sample value", 1, 65535);
  const DType type = largest > 255 ? DType::u16 : DType::u8;

  // Every sample takes at least its own size, so the file's length bounds the allocation.
  if (width * height > std::ssize(rest) / (channels * size_of(type))) {
    throw MalformedFile(fmt::format("it is truncated: {} bytes cannot hold {} x {} pixels",
                                    contents.size(), width, height));
  }
  HostArray image(type, image_shape(height, width, channels));
  if (binary) {
    read_binary_samples(rest, image);
    return image;
  }
  for (std::int64_t at = 0; at < image.count(); ++at) {
    image.set(at, {.integer = take_number(rest, "a sample", 0, largest)});
  }
  return image;
}

void write_netpbm(OutputFile& file, const HostArray& array) {
  const HostArray samples = stored_samples(array);
  const Shape& shape = samples.shape();
  file.write(fmt::format("{}\n{} {}\n{}\n", channels_of(shape) == 3 ? "P6" : "P5", shape[1],
                         shape[0], samples.type() == DType::u16 ? 65535 : 255));
  file.write(samples.data(), samples.byte_count());
}

}  // namespace heddle
