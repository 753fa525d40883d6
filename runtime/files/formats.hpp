#pragma once

#include <bit>
#include <stdexcept>
#include <string_view>

#include "files/array_file.hpp"

// The reader and writer of each format, private to this folder.

namespace heddle {

static_assert(std::endian::native == std::endian::little, "the formats assume this byte order");

/// What is wrong with a file's contents. read_array adds the file's name.
class MalformedFile : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Table {
  HostArray values;
  std::vector<std::string> doubts;  ///< Lines and columns that may have been meant otherwise.
};

HostArray read_npy(const std::filesystem::path& path);
HostArray read_png(std::string_view contents);
HostArray read_netpbm(std::string_view contents);
Table read_table(std::string_view contents, FileFormat format, DType type);

void write_npy(OutputFile& file, const HostArray& array);
void write_png(OutputFile& file, const HostArray& array);
void write_netpbm(OutputFile& file, const HostArray& array);
void write_table(OutputFile& file, const HostArray& array, char delimiter);

/// Switches every element between little- and big-endian.
void swap_byte_order(HostArray& array);

inline std::int64_t channels_of(const Shape& image) { return image.size() == 3 ? image[2] : 1; }
Shape image_shape(std::int64_t height, std::int64_t width, std::int64_t channels);
/// The samples as image files store them: big-endian u16 for u16, and u8 for every other type.
HostArray stored_samples(const HostArray& image);

}  // namespace heddle
