add_subdirectory(support)
add_subdirectory(syntax)
add_subdirectory(toolchain)
