# What `cmake --install` and CPack put in place.

include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/worldhost")
install(TARGETS worldhost_library worldhost_core_library EXPORT worldhost
        INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY src/include/worldhost TYPE INCLUDE)
install(EXPORT worldhost NAMESPACE worldhost:: FILE worldhostConfig.cmake DESTINATION "${package_dir}")
write_basic_package_version_file(worldhostConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/worldhostConfigVersion.cmake" DESTINATION "${package_dir}")

# The paths start from the file's own folder, so the tree can be moved.
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR
           BASE_DIRECTORY "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" OUTPUT_VARIABLE headers_from_pc)
configure_file(src/cmake/worldhost.pc.in worldhost.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/worldhost.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

if(WORLDHOST_COMMAND)
  install(TARGETS worldhost)
  # lua5.4 looks here under both /usr and /usr/local.
  install(TARGETS worldhost_module DESTINATION lib/lua/5.4)
  install(DIRECTORY bindings/definitions DESTINATION "${CMAKE_INSTALL_DATADIR}/worldhost")
  install(FILES docs/worldhost.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The worldhost project")
  set(CPACK_DEBIAN_PACKAGE_SECTION devel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "lua5.4, lua-busted")
  include(CPack)
endif()
