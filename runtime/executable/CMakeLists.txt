# All that `heddle build` links into an executable, in one archive.
heddle_library(executable
  SOURCES call.cpp executable.cpp $<TARGET_OBJECTS:heddle_values> $<TARGET_OBJECTS:heddle_files>
          $<TARGET_OBJECTS:heddle_base>
  USES heddle_values)
