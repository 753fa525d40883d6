# A project of its own, for `tools/dev arm-test`: front_end_test and only what it needs. All its
# dependencies are built from source, so a cross compiler needs no libraries for its target.

cmake_minimum_required(VERSION 3.22)
project(heddle_front_end LANGUAGES CXX)

# Heddle's folders find each other through this variable.
cmake_path(SET PROJECT_SOURCE_DIR NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../..)
include(${PROJECT_SOURCE_DIR}/cmake/Library.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/Cuda.cmake)

add_library(fmt::fmt INTERFACE IMPORTED)
add_compile_definitions(FMT_HEADER_ONLY)

add_subdirectory(${PROJECT_SOURCE_DIR}/runtime/base base)
# Parsing these would otherwise be most of the work.
target_precompile_headers(heddle_base PRIVATE
  <algorithm> <filesystem> <fmt/format.h> <functional> <map> <memory> <optional> <set> <variant>)
foreach(part IN ITEMS support syntax ir toolchain import sema interpret)
  add_subdirectory(${PROJECT_SOURCE_DIR}/compiler/${part} ${part})
  target_precompile_headers(heddle_${part} REUSE_FROM heddle_base)
endforeach()

set(googletest /usr/src/googletest/googletest)
add_library(googletest STATIC ${googletest}/src/gtest-all.cc ${googletest}/src/gtest_main.cc)
target_include_directories(googletest SYSTEM PUBLIC ${googletest}/include PRIVATE ${googletest})

add_executable(front_end_test ../unit/front_end_test.cpp ${PROJECT_SOURCE_DIR}/compiler/jit/program.cpp)
target_link_libraries(front_end_test PRIVATE heddle_sema heddle_interpret googletest)
target_compile_definitions(front_end_test PRIVATE HEDDLE_EXAMPLES="${PROJECT_SOURCE_DIR}/dsl_examples")
heddle_set_warnings(front_end_test)
