find_package(Threads REQUIRED)

heddle_library(base
  SOURCES device.cpp device_limits.cpp dtype.cpp host_array.cpp slices.cpp transfers.cpp)
target_link_libraries(heddle_base PRIVATE Threads::Threads)
target_include_directories(heddle_base PUBLIC ${PROJECT_SOURCE_DIR}/runtime/include)
