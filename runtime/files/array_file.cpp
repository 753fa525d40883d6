#include "files/array_file.hpp"

#include <fmt/core.h>

#include <string>
#include <utility>

#include "files/formats.hpp"
#include "files/scalar_text.hpp"
#include "heddle/error.hpp"

namespace heddle {
namespace {

constexpr std::int64_t kLargestImageSide = 0x7fffffff;

FileFormat known_format(const std::filesystem::path& path) {
  if (const std::optional<FileFormat> format = format_of(path)) return *format;
  throw Error(Error::Kind::usage, fmt::format("the format of '{}' is unknown: end its name in {}",
                                              path.string(), kFileExtensions));
}

/// Empty if the format holds the shape, else what it does hold.
std::string_view unmet_demand(FileFormat format, const Shape& shape) {
  if (format == FileFormat::npy) return "";
  if (is_table(format)) return shape.size() <= 2 ? "" : "a table has at most two axes";

  const std::int64_t channels = shape.size() == 2 || shape.size() == 3 ? channels_of(shape) : 0;
  if (format == FileFormat::pgm && channels != 1) return "a PGM image is [h, w]";
  if (format == FileFormat::ppm && channels != 3) return "a PPM image is [h, w, 3]";
  if (channels < 1 || channels > 4) return "a PNG image is [h, w], or [h, w, c] with c up to 4";
  for (const std::int64_t side : {shape[0], shape[1]}) {
    if (side < 1 || side > kLargestImageSide) return "an image's sides are 1 to 2147483647";
  }
  return "";
}

}  // namespace

std::optional<FileFormat> format_of(const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension().string());
  if (extension == ".npy") return FileFormat::npy;
  if (extension == ".csv") return FileFormat::csv;
  if (extension == ".tsv") return FileFormat::tsv;
  if (extension == ".png") return FileFormat::png;
  if (extension == ".pgm") return FileFormat::pgm;
  if (extension == ".ppm") return FileFormat::ppm;
  return std::nullopt;
}

HostArray read_array(const std::filesystem::path& path, DType table_type,
                     std::vector<std::string>& notes) {
  const FileFormat format = known_format(path);
  try {
    if (format == FileFormat::npy) return read_npy(path);
    const std::string contents = read_whole_file(path);
    if (format == FileFormat::png) return read_png(contents);
    if (!is_table(format)) return read_netpbm(contents);
    Table table = read_table(contents, format, table_type);
    for (const std::string& doubt : table.doubts) {
      notes.push_back(fmt::format("in '{}', {}", path.string(), doubt));
    }
    return std::move(table.values);
  } catch (const MalformedFile& fault) {
    throw Error(Error::Kind::program,
                fmt::format("cannot read '{}': {}", path.string(), fault.what()));
  }
}

void check_format_holds(const std::filesystem::path& path, const Shape& shape) {
  const std::string_view demand = unmet_demand(known_format(path), shape);
  if (demand.empty()) return;
  throw Error(Error::Kind::usage,
              fmt::format("cannot write an array of shape {} to '{}': {}; .npy holds any shape",
                          to_string(shape), path.string(), demand));
}

void write_array(OutputFile& file, const HostArray& array) {
  check_format_holds(file.path(), array.shape());
  switch (known_format(file.path())) {
    case FileFormat::npy: write_npy(file, array); break;
    case FileFormat::csv: write_table(file, array, ','); break;
    case FileFormat::tsv: write_table(file, array, '\t'); break;
    case FileFormat::png: write_png(file, array); break;
    case FileFormat::pgm:
    case FileFormat::ppm: write_netpbm(file, array); break;
  }
}

}  // namespace heddle
