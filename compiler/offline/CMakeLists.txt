# The command holds the archive that it links into executables, and so needs no files beside it.
set(embed_script ${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake)
set(archive_source ${CMAKE_CURRENT_BINARY_DIR}/runtime_archive.cpp)
add_custom_command(
  OUTPUT ${archive_source}
  COMMAND ${CMAKE_COMMAND} -DINPUT=$<TARGET_FILE:heddle_executable> -DSYMBOL=kHeddleRuntimeArchive
          -DOUTPUT=${archive_source} -P ${embed_script}
  DEPENDS heddle_executable ${embed_script}
  COMMENT "Embedding the runtime of built executables"
  VERBATIM)

heddle_library(offline
  SOURCES executable_main.cpp extents.cpp interface.cpp library_entries.cpp nvcc.cpp
          offline_build.cpp source_file.cpp variants.cpp ${archive_source}
  USES heddle_jit heddle_values)

# What that archive needs in its turn.
find_package(PNG REQUIRED)
set(libraries $<TARGET_FILE:PNG::PNG> $<TARGET_FILE:ZLIB::ZLIB>)
if(NOT HEDDLE_PORTABLE)
  list(APPEND libraries $<TARGET_FILE:fmt::fmt>)
endif()
list(JOIN libraries ":" libraries)
target_compile_definitions(heddle_offline PRIVATE
  HEDDLE_BUILD_CUDA_ROOT="${HEDDLE_CUDA_ROOT}"
  HEDDLE_RUNTIME_LIBRARIES="${libraries}")
