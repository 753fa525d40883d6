heddle_library(jit
  SOURCES compiled_program.cpp executable.cpp execute.cpp independent_rows.cpp program.cpp
          resident_call.cpp
  USES heddle_sema heddle_interpret heddle_emit heddle_toolchain)
