heddle_library(values
  SOURCES arguments.cpp compare.cpp convert.cpp generate.cpp literal.cpp names.cpp outputs.cpp
          print.cpp sizes.cpp
  USES heddle_files)
