# Gives jit_package_test and the lit tests here the scripts that they run, filled in for this build.

# lit drops these, but ccache needs them to find what this build leaves.
set(ccache_environment "")
foreach(name IN ITEMS CCACHE_DIR HOME LANG LC_ALL LC_CTYPE LC_MESSAGES)
  if(NOT "$ENV{${name}}" STREQUAL "")
    string(APPEND ccache_environment "set(ENV{${name}} [[$ENV{${name}}]])\n")
  endif()
endforeach()

configure_file(${CMAKE_CURRENT_LIST_DIR}/steps.cmake.in ${PROJECT_BINARY_DIR}/test/package/steps.cmake
  @ONLY)
set(package_script ${PROJECT_BINARY_DIR}/test/package/use_install.cmake)
configure_file(${CMAKE_CURRENT_LIST_DIR}/use_install.cmake.in ${package_script} @ONLY)
target_compile_definitions(jit_package_test PRIVATE
  HEDDLE_CMAKE="${CMAKE_COMMAND}" HEDDLE_PACKAGE_SCRIPT="${package_script}")
add_dependencies(jit_package_test heddle heddle_api)
