# A build step that writes the definitions of embedded_headers() and embedded_headers_digest():
#   cmake -DROOT=folder -DNAMES=a.cuh,b.cuh -DOUTPUT=file.cpp -P EmbedHeaders.cmake

cmake_minimum_required(VERSION 3.22)

string(REPLACE "," ";" names "${NAMES}")
list(SORT names)

set(entries "")
foreach(name IN LISTS names)
  file(READ "${ROOT}/${name}" text)
  string(APPEND entries "    {\"${name}\"sv, R\"heddle_header(${text})heddle_header\"sv},\n")
endforeach()
string(SHA256 digest "${entries}")

file(WRITE "${OUTPUT}" "// Written by cmake/EmbedHeaders.cmake.
#include \"toolchain/embedded_headers.hpp\"

namespace heddle::toolchain {

using namespace std::string_view_literals;

constexpr Header kHeaders[] = {
${entries}};

std::span<const Header> embedded_headers() { return kHeaders; }
std::string_view embedded_headers_digest() { return \"${digest}\"; }

}  // namespace heddle::toolchain
")
