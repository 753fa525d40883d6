find_package(GTest REQUIRED)

# heddle_unit_test(NAME library...) builds NAME.cpp and registers it with CTest.
function(heddle_unit_test name)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE GTest::gtest_main ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/unit)
  heddle_set_warnings(${name})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

heddle_unit_test(device_test heddle_cuda heddle_sim heddle_toolchain)
heddle_unit_test(kernel_cache_test heddle_toolchain)
heddle_unit_test(toolchain_test heddle_toolchain)
heddle_unit_test(arguments_test heddle_values)
heddle_unit_test(results_test heddle_values)
