heddle_library(base SOURCES device_limits.cpp dtype.cpp host_array.cpp)
target_include_directories(heddle_base PUBLIC ${PROJECT_SOURCE_DIR}/runtime/include)
