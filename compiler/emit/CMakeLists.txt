heddle_library(emit SOURCES device_headers.cpp emit.cpp names.cpp printer.cpp USES heddle_lower)
