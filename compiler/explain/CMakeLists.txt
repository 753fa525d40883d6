heddle_library(explain
  SOURCES explain.cpp fusion.cpp kernel_report.cpp loops.cpp print_report.cpp schedule_block.cpp
          schedule_lines.cpp warnings.cpp
  USES heddle_jit)
