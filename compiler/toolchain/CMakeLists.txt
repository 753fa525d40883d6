set(include_root ${PROJECT_SOURCE_DIR}/runtime/include)
file(GLOB header_names CONFIGURE_DEPENDS RELATIVE ${include_root} LIST_DIRECTORIES false
  ${include_root}/heddle/device/*.cuh
  ${include_root}/heddle/sim/*
  ${include_root}/heddle/constant_turn.hpp
  ${include_root}/heddle/device_limits.hpp
  ${include_root}/heddle/dtype.hpp
  ${include_root}/heddle/error.hpp
  ${include_root}/heddle/executable.hpp
  ${include_root}/heddle/host_array.hpp
  ${include_root}/heddle/launch*.hpp
  ${include_root}/heddle/managed_ledger.hpp
  ${include_root}/heddle/offline.h
  ${include_root}/heddle/signature.hpp
  ${include_root}/heddle/slices.hpp
  ${include_root}/heddle/texture*.hpp
  ${include_root}/heddle/transfer_device.hpp
  ${include_root}/heddle/workspace.hpp)
list(TRANSFORM header_names PREPEND ${include_root}/ OUTPUT_VARIABLE header_paths)
list(JOIN header_names "," joined_names)

set(embed_script ${PROJECT_SOURCE_DIR}/cmake/EmbedHeaders.cmake)
set(header_table ${CMAKE_CURRENT_BINARY_DIR}/header_table.cpp)
add_custom_command(
  OUTPUT ${header_table}
  COMMAND ${CMAKE_COMMAND} -DROOT=${include_root} -DNAMES=${joined_names} -DOUTPUT=${header_table}
          -P ${embed_script}
  DEPENDS ${header_paths} ${embed_script}
  COMMENT "Embedding the headers of generated code"
  VERBATIM)

heddle_library(toolchain
  SOURCES files.cpp host_compiler.cpp kernel_cache.cpp kernel_usage.cpp nvrtc.cpp
          nvrtc_library.cpp paste_headers.cpp process.cpp ${header_table}
  USES heddle_base)
target_include_directories(heddle_toolchain PUBLIC ${PROJECT_SOURCE_DIR}/compiler)
target_link_libraries(heddle_toolchain PRIVATE heddle_cuda_headers fmt::fmt ${CMAKE_DL_LIBS})
target_compile_definitions(heddle_toolchain PRIVATE
  HEDDLE_BUILD_CXX="${CMAKE_CXX_COMPILER}"
  HEDDLE_BUILD_CUDA_ROOT="${HEDDLE_CUDA_ROOT}")
