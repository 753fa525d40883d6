heddle_library(cuda
  SOURCES allocator.cpp context.cpp driver.cpp gpu.cpp module.cpp textures.cpp
  USES heddle_base)
target_link_libraries(heddle_cuda PRIVATE heddle_cuda_headers fmt::fmt ${CMAKE_DL_LIBS})
