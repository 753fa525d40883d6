heddle_library(interpret SOURCES interpret.cpp USES heddle_ir)
