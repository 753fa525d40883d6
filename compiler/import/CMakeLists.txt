find_package(nlohmann_json REQUIRED)

# The part that heddle-import shares.
heddle_library(import_protocol SOURCES protocol.cpp USES heddle_base)
target_include_directories(heddle_import_protocol PUBLIC ${PROJECT_SOURCE_DIR}/compiler)
target_link_libraries(heddle_import_protocol PRIVATE nlohmann_json::nlohmann_json)

heddle_library(import
  SOURCES code.cpp headers.cpp host_code.cpp importer.cpp overloads.cpp remarks.cpp
  USES heddle_import_protocol heddle_support heddle_toolchain)
target_link_libraries(heddle_import PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(heddle_import PRIVATE
  HEDDLE_BUILD_CUDA_INCLUDE="${HEDDLE_CUDA_INCLUDE_DIR}")
