add_subdirectory(heddle)
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(jit_bench)
endif()
