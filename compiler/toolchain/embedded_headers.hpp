#pragma once

#include <span>
#include <string>
#include <string_view>

namespace heddle::toolchain {

struct Header {
  std::string_view name;  ///< As it is included, such as "heddle/device/scalar.cuh".
  std::string_view text;
};

/// The headers that generated code may include, sorted by name. They are built into Heddle, so
/// that it needs no files beside it.
std::span<const Header> embedded_headers();
/// A SHA-256 of their names and texts, in hexadecimal.
std::string_view embedded_headers_digest();

/// Replaces each `#include "heddle/..."` line by that header's text, recursively and without its
/// `#pragma once`. The compiler sees each at most once, whichever `#if` branches it takes.
/// Throws an Error for a header that is not among `headers`.
std::string paste_headers(std::string_view source,
                          std::span<const Header> headers = embedded_headers());

}  // namespace heddle::toolchain
