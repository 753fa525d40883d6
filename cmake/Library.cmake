# Settings shared by every Heddle target.

option(HEDDLE_WERROR "Treat compiler warnings as errors" OFF)
option(HEDDLE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(HEDDLE_FUZZERS "Build the libFuzzer targets, with the sanitizers; needs Clang" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF) # Scanning adds flags that ccache and clang-tidy reject.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(HEDDLE_CCACHE ccache)
if(HEDDLE_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${HEDDLE_CCACHE})
endif()

if(HEDDLE_FUZZERS)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(HEDDLE_SANITIZE OR HEDDLE_FUZZERS)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=address,undefined)
endif()

function(heddle_set_warnings target)
  # When it optimises, GCC 12 reports an overlap that does not exist in "literal" + std::string.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    target_compile_options(${target} PRIVATE -Wno-restrict)
  endif()
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                                           $<$<BOOL:${HEDDLE_WERROR}>:-Werror>)
endfunction()

# heddle_library(NAME SOURCES file... [USES library...]) defines the static library heddle_NAME.
function(heddle_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_library(heddle_${name} STATIC ${ARG_SOURCES})
  target_link_libraries(heddle_${name} PUBLIC ${ARG_USES})
  heddle_set_warnings(heddle_${name})
endfunction()
