heddle_library(cuda
  SOURCES allocator.cpp context.cpp driver.cpp event.cpp gpu.cpp graph.cpp module.cpp ranges.cpp textures.cpp
  USES heddle_base)
target_link_libraries(heddle_cuda PRIVATE heddle_cuda_headers fmt::fmt ${CMAKE_DL_LIBS})
