find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(heddle
  build.cpp written_files.cpp
  bench.cpp call.cpp check.cpp command_line.cpp device_choice.cpp devices.cpp emit.cpp explain.cpp
  main.cpp profile.cpp recording_device.cpp run.cpp run_command_line.cpp tune.cpp)
target_link_libraries(heddle PRIVATE heddle_explain heddle_jit heddle_cuda heddle_sim heddle_values
                                     CLI11::CLI11 nlohmann_json::nlohmann_json)
target_link_libraries(heddle PRIVATE heddle_offline heddle_tune)
target_compile_definitions(heddle PRIVATE HEDDLE_VERSION="${PROJECT_VERSION}")
heddle_set_warnings(heddle)
