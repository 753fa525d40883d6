# `cmake --install`, the package for find_package(heddle), and the archive that `cpack` writes.
# Nothing that is installed names the prefix, so the whole folder can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/heddle)

# Dependencies from outside the system's folders must still be found.
set_target_properties(heddle heddle_api PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

# heddle_add_library needs these two, whether Heddle is installed or part of the build.
add_executable(heddle::heddle ALIAS heddle)
add_library(heddle_headers INTERFACE)
add_library(heddle::headers ALIAS heddle_headers)
set_target_properties(heddle_headers PROPERTIES EXPORT_NAME headers)
target_include_directories(heddle_headers INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
include(${CMAKE_CURRENT_LIST_DIR}/HeddleAddLibrary.cmake)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/HeddleAddLibrary.cmake DESTINATION ${package_folder})

install(TARGETS heddle heddle_headers EXPORT heddle)
install(TARGETS heddle_api EXPORT heddle INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY runtime/include/heddle TYPE INCLUDE)
install(EXPORT heddle NAMESPACE heddle:: FILE heddle-targets.cmake DESTINATION ${package_folder})

configure_package_config_file(cmake/heddle-config.cmake.in package/heddle-config.cmake
  INSTALL_DESTINATION ${package_folder})
write_basic_package_version_file(package/heddle-config-version.cmake COMPATIBILITY SameMinorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_folder})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME heddle-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  include(CPack)
endif()
