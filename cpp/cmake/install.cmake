# The installed package: library, headers, CMake configuration and pkg-config file. It can be moved.
include(CMakePackageConfigHelpers)
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/usbone")
set(pc_private "-lstdc++ -lm -pthread")
if(APPLE)
  set(pc_private "-lc++")
endif()
if(USBONE_CUDA)
  string(PREPEND pc_private "${USBONE_CUDART} -ldl -lrt ")
endif()
if(BUILD_SHARED_LIBS)
  set(kind shared)
else()
  set(kind static)
  set(pc_libs "${pc_private}")
endif()

install(TARGETS usbone EXPORT usbone INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/usbone TYPE INCLUDE)
install(EXPORT usbone NAMESPACE usbone:: FILE usbone-${kind}.cmake DESTINATION "${package_dir}")
# A program that was written for an earlier minor version compiles against this one.
write_basic_package_version_file(usboneConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/usboneConfig.cmake "${CMAKE_CURRENT_BINARY_DIR}/usboneConfigVersion.cmake"
        DESTINATION "${package_dir}")

file(RELATIVE_PATH pc_to_prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
cmake_path(APPEND pc_includedir "\${prefix}" "${CMAKE_INSTALL_INCLUDEDIR}")
configure_file(cmake/usbone.pc.in usbone.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/usbone.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
