heddle_library(emit SOURCES emit.cpp names.cpp printer.cpp USES heddle_lower)
