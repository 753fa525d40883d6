find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# All of the `heddle` command but its `main`. It is not installed.
add_executable(heddle-fuzz runner.cpp "$<FILTER:$<TARGET_OBJECTS:heddle>,EXCLUDE,/main\\.cpp>")
target_include_directories(heddle-fuzz PRIVATE ../heddle)
get_target_property(command_libraries heddle LINK_LIBRARIES)
target_link_libraries(heddle-fuzz PRIVATE ${command_libraries})
heddle_set_warnings(heddle-fuzz)
