# heddle-import, the only program that links Clang. Without Clang's libraries it is left out.

option(HEDDLE_BUILD_IMPORTER "Build heddle-import, if Clang 22's libraries are found" ON)
if(NOT HEDDLE_BUILD_IMPORTER)
  return()
endif()

# Clang's own CMake package fails unless every one of LLVM's tools is installed too.
find_path(HEDDLE_CLANG_ROOT lib/libclangTooling.a PATHS /usr/lib/llvm-22 ${CMAKE_PREFIX_PATH}
          NO_DEFAULT_PATH)
foreach(part IN ITEMS lib/clang/22/include lib/libLLVMSupport.a)
  if(NOT EXISTS ${HEDDLE_CLANG_ROOT}/${part})
    message(STATUS "Leaving out the header importer: it needs libclang-22-dev and llvm-22-dev")
    return()
  endif()
endforeach()

# Linked statically, it starts quickly and runs where there is no LLVM.
file(GLOB archives ${HEDDLE_CLANG_ROOT}/lib/libclang[A-Z]*.a ${HEDDLE_CLANG_ROOT}/lib/libLLVM*.a)
find_package(ZLIB REQUIRED)
find_library(HEDDLE_ZSTD NAMES zstd libzstd.so.1 REQUIRED)

add_library(heddle_clang INTERFACE)
target_include_directories(heddle_clang SYSTEM INTERFACE ${HEDDLE_CLANG_ROOT}/include)
target_compile_definitions(heddle_clang INTERFACE
  HEDDLE_CLANG_RESOURCES="${HEDDLE_CLANG_ROOT}/lib/clang/22")
# The time is spent in Clang's libraries, so optimising this code would only slow the build. With
# sanitizers, Clang's inline functions would disagree with those libraries.
target_compile_options(heddle_clang INTERFACE -O0 -fno-rtti -fno-sanitize=all)
target_link_options(heddle_clang INTERFACE LINKER:--as-needed LINKER:--gc-sections)
target_link_libraries(heddle_clang INTERFACE heddle_import_protocol
  -Wl,--start-group ${archives} -Wl,--end-group ZLIB::ZLIB ${HEDDLE_ZSTD})

set(sources bind.cpp catalog.cpp declarations.cpp excerpt.cpp facts.cpp index.cpp macros.cpp
            main.cpp parse.cpp pieces.cpp reach.cpp reach_names.cpp spelling.cpp types.cpp
            verify.cpp)
add_executable(heddle-import ${sources})
target_link_libraries(heddle-import PRIVATE heddle_clang)
heddle_set_warnings(heddle-import)
# Clang's headers are most of the work, so they are compiled once.
set_target_properties(heddle-import PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(heddle heddle-import)
add_dependencies(heddle_api heddle-import)

# Never built: it gives each file an entry of its own in compile_commands.json.
add_library(heddle_import_files OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(heddle_import_files PRIVATE heddle_clang)

include(GNUInstallDirs)
install(TARGETS heddle-import COMPONENT importer)
install(DIRECTORY ${HEDDLE_CLANG_ROOT}/lib/clang/22/include/
  DESTINATION ${CMAKE_INSTALL_BINDIR}/../share/heddle/clang/include COMPONENT importer)
