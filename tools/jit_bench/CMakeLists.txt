# The benchmark stands for a program that uses Heddle beside the CUDA runtime API.
find_library(HEDDLE_CUDART cudart_static
  HINTS ${HEDDLE_CUDA_ROOT} ${HEDDLE_CUDA_INCLUDE_DIR}/.. PATH_SUFFIXES lib64 lib)
if(NOT HEDDLE_CUDART)
  message(STATUS "The CUDA runtime library was not found, so jit_bench and jit_capture_test are left out")
  return()
endif()

find_package(Threads REQUIRED)
add_library(heddle_cudart INTERFACE)
target_link_libraries(heddle_cudart INTERFACE
  heddle_cuda_headers ${HEDDLE_CUDART} Threads::Threads ${CMAKE_DL_LIBS} rt)

add_custom_command(
  OUTPUT baseline.o
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -O2 -arch=all-major -Xcompiler=-fPIC
          -c ${CMAKE_CURRENT_SOURCE_DIR}/baseline.cu -o baseline.o
  DEPENDS baseline.cu baseline.hpp
  VERBATIM)

add_executable(jit_bench calls.cpp first_result.cpp main.cpp ${CMAKE_CURRENT_BINARY_DIR}/baseline.o)
target_link_libraries(jit_bench PRIVATE heddle::jit heddle_cudart fmt::fmt)
target_compile_definitions(jit_bench PRIVATE HEDDLE_EXAMPLES="${PROJECT_SOURCE_DIR}/dsl_examples")
heddle_set_warnings(jit_bench)
