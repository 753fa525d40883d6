# A suite whose tools are missing is left out, so that Heddle builds without them.

find_package(GTest QUIET)
if(GTest_FOUND)
  add_subdirectory(unit)
else()
  message(STATUS "Leaving out the unit tests: GoogleTest was not found")
endif()

file(GLOB llvm_folders /usr/lib/llvm-*/bin)
list(SORT llvm_folders COMPARE NATURAL ORDER DESCENDING)
find_program(HEDDLE_FILECHECK FileCheck PATHS ${llvm_folders})
find_program(HEDDLE_LIT lit)
find_program(HEDDLE_PYTHON python3)

foreach(tool IN ITEMS HEDDLE_FILECHECK HEDDLE_LIT HEDDLE_PYTHON)
  if(NOT ${tool})
    message(STATUS "Leaving out the lit tests: ${tool} was not found")
    return()
  endif()
endforeach()

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_test(NAME lit COMMAND ${HEDDLE_LIT} --verbose ${CMAKE_CURRENT_BINARY_DIR})
