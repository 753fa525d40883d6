heddle_library(interpret SOURCES interpret.cpp totals.cpp writes.cpp USES heddle_ir)
