heddle_library(sim
  SOURCES block.cpp copy_queue.cpp fiber.cpp grid.cpp memory.cpp module_image.cpp order.cpp
          scheduler.cpp simulator.cpp stack_switch.cpp textures.cpp
  USES heddle_base)
target_link_libraries(heddle_sim PRIVATE fmt::fmt ${CMAKE_DL_LIBS})

# The static library where there is one, so that binaries also run beside another Boost version.
find_path(HEDDLE_BOOST_INCLUDE_DIR boost/context/detail/fcontext.hpp)
find_library(HEDDLE_BOOST_CONTEXT NAMES libboost_context.a boost_context)
if(HEDDLE_BOOST_INCLUDE_DIR AND HEDDLE_BOOST_CONTEXT)
  target_include_directories(heddle_sim SYSTEM PRIVATE ${HEDDLE_BOOST_INCLUDE_DIR})
  target_link_libraries(heddle_sim PRIVATE ${HEDDLE_BOOST_CONTEXT})
  target_compile_definitions(heddle_sim PRIVATE HEDDLE_HAS_BOOST_CONTEXT)
else()
  message(STATUS "No Boost.Context library: the simulator will use ucontext, which is slower")
endif()
