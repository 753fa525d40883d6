#include <fmt/core.h>
#include <png.h>

#include <array>
#include <csetjmp>
#include <cstring>
#include <new>
#include <string>

#include "files/formats.hpp"
#include "heddle/error.hpp"

namespace heddle {
namespace {

/// The most that deflate can shrink its input.
constexpr double kBestCompression = 1032;
/// The other formats are not compressed, so a file's own length is their limit.
constexpr std::uint64_t kMostPixels = std::uint64_t{1} << 32;
/// A file of a few kilobytes can declare gigabytes. A larger image is read twice: first to see that
/// it is all there, and only then into memory.
constexpr std::int64_t kMostUncheckedSamples = std::int64_t{1} << 28;

/// Owns libpng's state, and turns its long jumps into exceptions.
class Codec {
 public:
  enum class Direction : std::uint8_t { read, write };

  explicit Codec(Direction direction) : direction_(direction) {
    const auto create =
        direction == Direction::read ? png_create_read_struct : png_create_write_struct;
    png_ = create(PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, png_const_charp) {});
    info_ = png_create_info_struct(png_);
    if (info_ == nullptr) {
      destroy();
      throw Error(Error::Kind::device, "libpng could not start");
    }
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() { destroy(); }

  png_structp png() const { return png_; }
  png_infop info() const { return info_; }

  /// A failure jumps out of `calls`, which therefore must own nothing that has a destructor.
  template <class Calls>
  void guard(const Calls& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) fail();
    calls();
  }

 private:
  static void on_error(png_structp png, png_const_charp message) {
    static_cast<Codec*>(png_get_error_ptr(png))->failure_ = message;
    png_longjmp(png, 1);
  }

  [[noreturn]] void fail() const {
    if (direction_ == Direction::read) throw MalformedFile("it is damaged: " + failure_);
    throw Error(Error::Kind::device, "cannot encode a PNG image: " + failure_);
  }

  void destroy() {
    if (direction_ == Direction::read) {
      png_destroy_read_struct(&png_, &info_, nullptr);
    } else {
      png_destroy_write_struct(&png_, &info_);
    }
  }

  Direction direction_;
  std::string failure_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
};

void take_bytes(png_structp png, png_bytep to, std::size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > rest.size()) png_error(png, "the file is truncated");
  std::memcpy(to, rest.data(), count);
  rest.remove_prefix(count);
}

void append_bytes(png_structp png, png_bytep from, std::size_t count) {
  bool out_of_memory = false;
  try {
    static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<char*>(from), count);
  } catch (const std::bad_alloc&) {
    out_of_memory = true;  // libpng's jump must not start inside a handler.
  }
  if (out_of_memory) png_error(png, "out of host memory");
}

png_bytep row_of(HostArray& image, std::int64_t row) {
  const std::size_t row_bytes = image.byte_count() / image.shape()[0];
  return reinterpret_cast<png_bytep>(image.data()) + row * row_bytes;
}

/// A damaged header must not make us allocate more than the file could fill.
void check_data_is_present(png_structp png, png_infop info, std::size_t file_bytes) {
  const png_uint_32 height = png_get_image_height(png, info);
  const double needed = static_cast<double>(png_get_rowbytes(png, info)) * height;
  if (needed > kBestCompression * static_cast<double>(file_bytes)) {
    throw MalformedFile(fmt::format("it is truncated: {} bytes cannot hold {} x {} pixels",
                                    file_bytes, png_get_image_width(png, info), height));
  }
}

void check_pixel_count(png_structp png, png_infop info) {
  const std::uint64_t width = png_get_image_width(png, info);
  const std::uint64_t height = png_get_image_height(png, info);
  if (width * height <= kMostPixels) return;
  throw MalformedFile(fmt::format(
      "it has {} x {} pixels, and the limit for a PNG image is 2^32; use .npy", width, height));
}

/// Asks for whole 8- or 16-bit samples, without gamma correction. Returns the number of passes.
int request_plain_samples(png_structp png, png_infop info) {
  if (png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE) {
    png_set_expand(png);
  } else if (png_get_bit_depth(png, info) < 8) {
    png_set_expand_gray_1_2_4_to_8(png);
  }
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  return passes;
}

/// One reading of a file, which starts with its header.
class Reader {
 public:
  explicit Reader(std::string_view contents) : rest_(contents) {
    png_set_read_fn(png_, &rest_, take_bytes);
    codec_.guard([&] { png_read_info(png_, info_); });
    check_data_is_present(png_, info_, contents.size());
    check_pixel_count(png_, info_);
    codec_.guard([&] { passes_ = request_plain_samples(png_, info_); });
  }

  DType type() const { return png_get_bit_depth(png_, info_) == 16 ? DType::u16 : DType::u8; }

  Shape shape() const {
    return image_shape(png_get_image_height(png_, info_), png_get_image_width(png_, info_),
                       png_get_channels(png_, info_));
  }

  /// Without an image, it only checks the pixels.
  void read_pixels(HostArray* image) {
    const std::int64_t height = shape()[0];
    codec_.guard([&] {
      for (int pass = 0; pass < passes_; ++pass) {
        for (std::int64_t row = 0; row < height; ++row)
          png_read_row(png_, image != nullptr ? row_of(*image, row) : nullptr, nullptr);
      }
      png_read_end(png_, nullptr);
    });
  }

 private:
  Codec codec_{Codec::Direction::read};
  png_structp png_ = codec_.png();
  png_infop info_ = codec_.info();
  std::string_view rest_;
  int passes_ = 1;
};

}  // namespace

HostArray read_png(std::string_view contents) {
  if (contents.starts_with("\xff\xd8")) throw MalformedFile("it is a JPEG image, not a PNG");
  if (!contents.starts_with("\x89PNG")) throw MalformedFile("it is not a PNG image");

  Reader reader(contents);
  if (element_count(reader.shape()) > kMostUncheckedSamples) Reader(contents).read_pixels(nullptr);
  HostArray image(reader.type(), reader.shape());
  reader.read_pixels(&image);
  swap_byte_order(image);
  return image;
}

void write_png(OutputFile& file, const HostArray& array) {
  constexpr std::array kColourTypes = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                       PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  HostArray samples = stored_samples(array);
  const Shape& shape = samples.shape();
  std::string encoded;

  Codec codec(Codec::Direction::write);
  png_structp png = codec.png();
  codec.guard([&] {
    png_set_write_fn(png, &encoded, append_bytes, [](png_structp) {});
    png_set_IHDR(png, codec.info(), shape[1], shape[0], 8 * size_of(samples.type()),
                 kColourTypes[channels_of(shape) - 1], PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, codec.info());
    for (std::int64_t row = 0; row < shape[0]; ++row) png_write_row(png, row_of(samples, row));
    png_write_end(png, nullptr);
  });
  file.write(encoded);
}

}  // namespace heddle
