#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "files/whole_file.hpp"
#include "heddle/host_array.hpp"

namespace heddle {

enum class FileFormat : std::uint8_t { npy, csv, tsv, png, pgm, ppm };

/// For messages.
constexpr std::string_view kFileExtensions = ".npy, .csv, .tsv, .png, .pgm or .ppm";

constexpr bool is_table(FileFormat format) {
  return format == FileFormat::csv || format == FileFormat::tsv;
}
constexpr bool is_image(FileFormat format) { return format >= FileFormat::png; }

/// By the extension, in either case.
std::optional<FileFormat> format_of(const std::filesystem::path& path);

/// A table is `[rows, columns]` and, having no type of its own, is read as `table_type`.
/// An image is u8 or u16, and `[h, w]` when grey, else `[h, w, channels]`.
/// Whatever was read one way but may have been meant another is added to `notes`.
HostArray read_array(const std::filesystem::path& path, DType table_type,
                     std::vector<std::string>& notes);

/// Throws a usage Error unless the extension names a format that can hold this shape.
void check_format_holds(const std::filesystem::path& path, const Shape& shape);
/// Writes in the format of the file's extension. The caller commits.
void write_array(OutputFile& file, const HostArray& array);

}  // namespace heddle
