cmake_minimum_required(VERSION 3.22)
project(heddle VERSION 0.1.0 LANGUAGES CXX)

include(cmake/Library.cmake)

find_package(fmt REQUIRED)

add_subdirectory(runtime)
add_subdirectory(compiler)
add_subdirectory(tools)

enable_testing()
add_subdirectory(test)
