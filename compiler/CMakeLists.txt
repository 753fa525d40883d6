add_subdirectory(toolchain)
