cmake_minimum_required(VERSION 3.22)
project(heddle VERSION 0.1.0 LANGUAGES CXX)

include(cmake/Library.cmake)
include(cmake/Cuda.cmake)

find_package(fmt REQUIRED)

# fmt's shared library changes its name with each release, so a binary that is to run on another
# distribution must not need it. Building it in slows the compiler down.
option(HEDDLE_PORTABLE "Build fmt into the binaries" OFF)
if(HEDDLE_PORTABLE)
  set_property(TARGET fmt::fmt APPEND PROPERTY INTERFACE_COMPILE_DEFINITIONS FMT_HEADER_ONLY)
  add_link_options(LINKER:--as-needed)
endif()

add_subdirectory(runtime)
add_subdirectory(compiler)
add_subdirectory(tools)
include(cmake/Install.cmake)

if(PROJECT_IS_TOP_LEVEL)
  enable_testing()
  add_subdirectory(test)
endif()
