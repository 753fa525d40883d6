// Reads any bytes as an array file. The only failure allowed is an Error that blames the input.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "files/formats.hpp"
#include "heddle/error.hpp"

namespace heddle {
namespace {

constexpr int kTypeCount = static_cast<int>(DType::f64) + 1;

/// This reader takes a path, so the bytes go into a file that lives in memory.
void read_as_npy(std::string_view contents) {
  static const int descriptor = memfd_create("fuzz.npy", 0);
  if (ftruncate(descriptor, 0) != 0 ||
      pwrite(descriptor, contents.data(), contents.size(), 0) != std::ssize(contents)) {
    throw Error(Error::Kind::device, "cannot write a file in memory");
  }
  read_npy("/proc/self/fd/" + std::to_string(descriptor));
}

/// The first byte picks the reader, so that real files serve as seeds. The length picks a table's
/// format and type.
void read_any(std::string_view contents) {
  if (contents.starts_with('\x93')) {
    read_as_npy(contents);
  } else if (contents.starts_with('\x89')) {
    read_png(contents);
  } else if (contents.starts_with('P')) {
    read_netpbm(contents);
  } else {
    read_table(contents, contents.size() % 2 == 0 ? FileFormat::csv : FileFormat::tsv,
               static_cast<DType>(contents.size() % kTypeCount));
  }
}

}  // namespace
}  // namespace heddle

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer sets the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    heddle::read_any({reinterpret_cast<const char*>(data), size});
  } catch (const heddle::MalformedFile&) {
    return 0;
  } catch (const heddle::Error& error) {
    if (error.kind() != heddle::Error::Kind::program) throw;
  }
  return 0;
}
