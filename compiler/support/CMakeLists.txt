heddle_library(support SOURCES diagnostics.cpp source.cpp USES heddle_base fmt::fmt)
target_include_directories(heddle_support PUBLIC ${PROJECT_SOURCE_DIR}/compiler)
