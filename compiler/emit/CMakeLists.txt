heddle_library(emit SOURCES device_headers.cpp emit.cpp names.cpp printer.cpp quote.cpp USES heddle_lower)
