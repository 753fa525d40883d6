heddle_library(lower
  SOURCES arithmetic.cpp code.cpp collectives.cpp element_code.cpp exposure.cpp extrema.cpp
          folds.cpp host_steps.cpp items.cpp kernel_ir.cpp kernel_writer.cpp launcher.cpp
          main_loops.cpp memory.cpp scans.cpp stream_writer.cpp tidy.cpp updates.cpp
  USES heddle_plan)
