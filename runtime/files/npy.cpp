// NumPy's format: a magic string, a version, a Python dictionary as text, and the elements.

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <string>

#include "files/formats.hpp"
#include "heddle/signature.hpp"

namespace heddle {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kLongestHeader = 1 << 20;
constexpr std::size_t kHeaderAlignment = 64;
constexpr std::size_t kMostAxes = 64;

struct Header {
  DType type = DType::f32;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
};

/// For example "f4".
std::string type_code(DType type) {
  if (type == DType::boolean) return "b1";
  if (is_float(type)) return fmt::format("f{}", size_of(type));
  return fmt::format("{}{}", is_signed_integer(type) ? 'i' : 'u', size_of(type));
}

DType parse_type_code(std::string_view code) {
  for (const DType type :
       {DType::boolean, DType::i8, DType::u8, DType::i16, DType::u16, DType::i32, DType::u32,
        DType::i64, DType::u64, DType::f16, DType::f32, DType::f64}) {
    if (code == type_code(type)) return type;
  }
  throw MalformedFile(fmt::format(
      "its elements have the NumPy type '{}'; save bools, integers or real floats of up to 64 bits",
      code));
}

[[noreturn]] void fail_at_key(std::string_view key) {
  throw MalformedFile(fmt::format("its header has no valid '{}'", key));
}

std::string_view skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// The dictionary's text from the value of `key` on.
std::string_view value_of(std::string_view dictionary, std::string_view key) {
  const std::size_t at = dictionary.find(key);
  if (at == std::string_view::npos) fail_at_key(key);
  const std::size_t colon = dictionary.find(':', at);
  if (colon == std::string_view::npos) fail_at_key(key);
  return skip(dictionary.substr(colon + 1), " ");
}

Shape parse_shape(std::string_view text) {
  if (!text.starts_with('(')) fail_at_key("shape");
  Shape shape;
  // Python 2 ended long integers in L.
  for (text = skip(text.substr(1), " "); !text.starts_with(')'); text = skip(text, "L, ")) {
    std::int64_t extent = 0;
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), extent);
    if (error != std::errc() || extent < 0 || shape.size() == kMostAxes) fail_at_key("shape");
    shape.push_back(extent);
    text.remove_prefix(stop - text.data());
  }
  return shape;
}

Header parse_header(std::string_view dictionary) {
  std::string_view descr = value_of(dictionary, "descr");
  if (descr.starts_with('[')) {
    throw MalformedFile("it holds records with named fields; save one field as a plain array");
  }
  descr = skip(descr, "'\"");
  descr = descr.substr(0, descr.find_first_of("'\","));
  const std::string_view order = value_of(dictionary, "fortran_order");
  if (!order.starts_with("True") && !order.starts_with("False")) fail_at_key("fortran_order");
  return {.type = parse_type_code(skip(descr, "<>|=")),
          .big_endian = descr.starts_with('>'),
          .fortran_order = order.starts_with("True"),
          .shape = parse_shape(value_of(dictionary, "shape"))};
}

std::string read_header_bytes(std::istream& stream, std::size_t count) {
  std::string bytes(count, '\0');
  if (!stream.read(bytes.data(), static_cast<std::streamsize>(count))) {
    throw MalformedFile("it is truncated: it ends inside the header");
  }
  return bytes;
}

Header read_header(std::istream& stream) {
  const std::string magic = read_header_bytes(stream, kMagic.size());
  if (magic.starts_with("PK")) throw MalformedFile("it is an .npz archive; use numpy.save");
  if (magic != kMagic) throw MalformedFile("it is not a NumPy array file");
  const int version = static_cast<unsigned char>(read_header_bytes(stream, 2)[0]);
  if (version < 1 || version > 3) {
    throw MalformedFile(fmt::format("it has format version {}, not 1, 2 or 3", version));
  }
  const std::string length_bytes = read_header_bytes(stream, version == 1 ? 2 : 4);
  std::uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  if (length > kLongestHeader) throw MalformedFile("its header is longer than 1 MiB");
  return parse_header(read_header_bytes(stream, length));
}

/// A damaged header must not make us allocate more than the file could fill.
void check_data_is_present(const Header& header, std::istream& stream) {
  const std::streamoff start = stream.tellg();
  const std::streamoff present = stream.seekg(0, std::ios::end).tellg() - start;
  if (!stream.seekg(start)) throw MalformedFile("an .npy input must be a regular file");

  double needed = size_of(header.type);
  for (const std::int64_t extent : header.shape) {
    if (extent > kLargestSize) throw MalformedFile("its header declares an extent above 2^48");
    needed *= static_cast<double>(extent);
  }
  if (needed > static_cast<double>(present)) {
    throw MalformedFile(fmt::format("it is truncated: {}{} needs {} bytes of data, but it has {}",
                                    name_of(header.type), to_string(header.shape), needed,
                                    present));
  }
}

/// Reorders elements that are stored with the first axis varying fastest.
HostArray from_fortran_order(const HostArray& stored) {
  const Shape& shape = stored.shape();
  const int width = size_of(stored.type());
  HostArray array(stored.type(), shape);
  for (std::int64_t from = 0; from < stored.count(); ++from) {
    std::int64_t to = 0;
    std::int64_t rest = from;
    for (const std::int64_t extent : shape) {
      to = to * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(array.data() + to * width, stored.data() + from * width, width);
  }
  return array;
}

HostArray widen_to_f32(const HostArray& array) {
  HostArray wide(DType::f32, array.shape());
  for (std::int64_t at = 0; at < array.count(); ++at) wide.set(at, array.get(at));
  return wide;
}

void write_header(OutputFile& file, const HostArray& array) {
  const Shape& shape = array.shape();
  std::string dictionary =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  size_of(array.type()) == 1 ? '|' : '<', type_code(array.type()),
                  fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  const std::string start = std::string(kMagic) + '\1' + '\0';
  const std::size_t unpadded = start.size() + sizeof(std::uint16_t) + dictionary.size() + 1;
  dictionary.append(kHeaderAlignment - unpadded % kHeaderAlignment, ' ').push_back('\n');
  const auto length = static_cast<std::uint16_t>(dictionary.size());
  file.write(start);
  file.write(&length, sizeof length);
  file.write(dictionary);
}

}  // namespace

void swap_byte_order(HostArray& array) {
  const int width = size_of(array.type());
  for (std::size_t at = 0; width > 1 && at < array.byte_count(); at += width) {
    std::reverse(array.data() + at, array.data() + at + width);
  }
}

HostArray read_npy(const std::filesystem::path& path) {
  std::ifstream stream = open_input(path);
  const Header header = read_header(stream);
  check_data_is_present(header, stream);

  HostArray array(header.type, header.shape);
  if (!stream.read(reinterpret_cast<char*>(array.data()),
                   static_cast<std::streamsize>(array.byte_count()))) {
    throw MalformedFile("reading its data failed");
  }
  if (header.big_endian) swap_byte_order(array);
  if (header.type == DType::boolean) {
    // NumPy takes any non-zero byte as true, but kernels need exactly 1.
    for (std::int64_t at = 0; at < array.count(); ++at) array.set(at, array.get(at));
  }
  if (header.fortran_order) return from_fortran_order(array);
  return array;
}

void write_npy(OutputFile& file, const HostArray& array) {
  if (array.type() == DType::bf16) {
    write_npy(file, widen_to_f32(array));  // NumPy has no bf16.
    return;
  }
  write_header(file, array);
  file.write(array.data(), array.byte_count());
}

}  // namespace heddle
