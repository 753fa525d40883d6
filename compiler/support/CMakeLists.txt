find_package(Threads REQUIRED)
heddle_library(support
  SOURCES diagnostics.cpp large_stack.cpp source.cpp
  USES heddle_base fmt::fmt Threads::Threads)
target_include_directories(heddle_support PUBLIC ${PROJECT_SOURCE_DIR}/compiler)
