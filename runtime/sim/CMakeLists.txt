# The static library where there is one, so that binaries also run beside another Boost version.
find_path(HEDDLE_BOOST_INCLUDE_DIR boost/context/detail/fcontext.hpp REQUIRED)
find_library(HEDDLE_BOOST_CONTEXT NAMES libboost_context.a boost_context REQUIRED)

heddle_library(sim
  SOURCES fiber.cpp memory.cpp module_image.cpp order.cpp scheduler.cpp simulator.cpp textures.cpp
  USES heddle_base)
target_include_directories(heddle_sim SYSTEM PRIVATE ${HEDDLE_BOOST_INCLUDE_DIR})
target_link_libraries(heddle_sim PRIVATE fmt::fmt ${HEDDLE_BOOST_CONTEXT} ${CMAKE_DL_LIBS})
