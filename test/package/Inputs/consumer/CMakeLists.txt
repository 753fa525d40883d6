cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

option(HEDDLE_BUILD_IMPORTER "It is slow to build, and not needed here" OFF)

if(HEDDLE_FOLDER)
  add_subdirectory(${HEDDLE_FOLDER} heddle)
elseif(HEDDLE_URL)
  include(FetchContent)
  FetchContent_Declare(heddle GIT_REPOSITORY ${HEDDLE_URL} GIT_TAG main)
  FetchContent_MakeAvailable(heddle)
else()
  find_package(heddle REQUIRED)
endif()

heddle_add_library(tiles repeat.hd NAME tile ARCH sm_80 OPTIONS -I imports)
add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE tiles)

add_library(headers_only OBJECT headers_only.cpp)
target_link_libraries(headers_only PRIVATE heddle::headers)
