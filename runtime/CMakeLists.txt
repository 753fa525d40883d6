add_subdirectory(base)
add_subdirectory(cuda)
add_subdirectory(files)
add_subdirectory(values)
