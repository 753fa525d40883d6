heddle_library(tune
  SOURCES builder.cpp launch_moves.cpp neighbours.cpp result_check.cpp tune.cpp
  USES heddle_explain heddle_values)
