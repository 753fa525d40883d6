# A project of its own, which uses an installed Heddle:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX

cmake_minimum_required(VERSION 3.22)
project(heddle_examples LANGUAGES CXX)

if(NOT TARGET heddle::jit)
  find_package(heddle REQUIRED)
endif()

add_executable(saxpy saxpy.cpp)
target_link_libraries(saxpy PRIVATE heddle::jit)

add_executable(resident resident.cpp)
target_link_libraries(resident PRIVATE heddle::jit)

# These two are compiled ahead of time, so they need nvcc now, and a GPU when they run.
heddle_add_library(signals smooth.hd energy.hd)

add_executable(offline offline.cpp)
target_link_libraries(offline PRIVATE signals)

add_executable(streams streams.cpp)
target_link_libraries(streams PRIVATE signals)
