# A build step that writes the definition of standard_files():
#   cmake -DROOT=folder -DNAMES=std/a.hd,std/b.hd -DOUTPUT=file.cpp -P EmbedStandardLibrary.cmake

cmake_minimum_required(VERSION 3.22)

string(REPLACE "," ";" names "${NAMES}")

set(entries "")
foreach(name IN LISTS names)
  file(READ "${ROOT}/${name}" text)
  string(APPEND entries "    {\"${name}\", R\"heddle_source(${text})heddle_source\"},\n")
endforeach()

file(WRITE "${OUTPUT}" "// Written by cmake/EmbedStandardLibrary.cmake.
#include \"sema/standard_library.hpp\"

namespace heddle::sema {

constexpr StandardFile kFiles[] = {
${entries}};

std::span<const StandardFile> standard_files() { return kFiles; }

}  // namespace heddle::sema
")
