# One shared library holds the compiler and the runtime, so that its users need nothing else.
add_library(heddle_api SHARED
  array.cpp backend.cpp binding.cpp device_call.cpp jit.cpp sliced_call.cpp variants.cpp)
add_library(heddle::jit ALIAS heddle_api)
target_link_libraries(heddle_api PRIVATE heddle_jit heddle_cuda heddle_sim heddle_values)
target_link_options(heddle_api PRIVATE LINKER:--as-needed)
target_include_directories(heddle_api PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>)
target_compile_features(heddle_api PUBLIC cxx_std_20)
set_target_properties(heddle_api PROPERTIES
  EXPORT_NAME jit
  OUTPUT_NAME heddle
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
heddle_set_warnings(heddle_api)
