# heddle_add_library(TARGET FILE... [ENTRY function] [NAME name] [ARCH sm_NN...] [SIZE name=N...]
#                    [OPTIONS word...])
#
# Compiles each .hd file with `heddle build --library`. What links to TARGET can include the header
# that is named after the file, or after NAME or ENTRY. ARCH defaults to HEDDLE_ARCHITECTURES, and
# then to the GPU that is present. Paths, also those in OPTIONS, start from the calling folder.

cmake_policy(VERSION 3.22)

function(heddle_add_library target)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "ENTRY;NAME" "ARCH;SIZE;OPTIONS")
  list(LENGTH ARG_UNPARSED_ARGUMENTS file_count)
  if(file_count EQUAL 0)
    message(FATAL_ERROR "heddle_add_library(${target}) needs a .hd file")
  elseif(file_count GREATER 1 AND (DEFINED ARG_ENTRY OR DEFINED ARG_NAME))
    message(FATAL_ERROR "heddle_add_library(${target}) takes only one file with ENTRY or NAME")
  endif()
  find_package(CUDAToolkit REQUIRED)

  if(NOT DEFINED ARG_ARCH)
    set(ARG_ARCH ${HEDDLE_ARCHITECTURES})
  endif()
  list(TRANSFORM ARG_ARCH PREPEND --arch=)
  list(TRANSFORM ARG_SIZE PREPEND --size=)
  set(options --nvcc ${CUDAToolkit_NVCC_EXECUTABLE} ${ARG_ARCH} ${ARG_SIZE} ${ARG_OPTIONS})
  if(DEFINED ARG_ENTRY)
    list(APPEND options --entry ${ARG_ENTRY})
    set(name ${ARG_ENTRY})
  else()
    set(name "")
  endif()
  if(DEFINED ARG_NAME)
    list(APPEND options --name ${ARG_NAME})
    set(name ${ARG_NAME})
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}.heddle)
  set(archives "")
  foreach(source IN LISTS ARG_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    set(stem "${name}")
    if(stem STREQUAL "")
      cmake_path(GET source STEM LAST_ONLY stem)
    endif()
    add_custom_command(
      OUTPUT ${folder}/lib${stem}.a ${folder}/${stem}.h ${folder}/${stem}.cu
      COMMAND heddle::heddle build ${source} --library -o ${folder} --depfile ${folder}/${stem}.d
              ${options}
      DEPENDS ${source} heddle::heddle
      DEPFILE ${folder}/${stem}.d
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
      COMMENT "Building the Heddle library ${stem}"
      VERBATIM)
    list(APPEND archives ${folder}/lib${stem}.a)
  endforeach()

  add_custom_target(${target}_heddle_build ALL DEPENDS ${archives})
  add_library(${target} INTERFACE)
  add_dependencies(${target} ${target}_heddle_build)
  target_include_directories(${target} INTERFACE ${folder})
  # A program in C does not link the C++ library by itself.
  target_link_libraries(${target} INTERFACE ${archives} heddle::headers CUDA::cudart_static stdc++ m)
endfunction()
