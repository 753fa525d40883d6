if(TARGET heddle_jit)
  add_subdirectory(heddle)
endif()
