# Installs what a client of librtlens builds with: the header, and CMake and pkg-config packages.
include(CMakePackageConfigHelpers)
install(DIRECTORY include/rtlens DESTINATION include)
target_include_directories(rtlens_shared INTERFACE $<INSTALL_INTERFACE:include>)
install(EXPORT rtlens NAMESPACE rtlens:: FILE rtlens-config.cmake DESTINATION lib/cmake/rtlens)
write_basic_package_version_file(rtlens-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/rtlens-config-version.cmake DESTINATION lib/cmake/rtlens)
configure_file(cmake/rtlens.pc.in rtlens.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/rtlens.pc DESTINATION lib/pkgconfig)
