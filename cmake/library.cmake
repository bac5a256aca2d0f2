# libcalve.so, and what `cmake --install` lays out: the program, the library, its headers and its CMake package.
include(CMakePackageConfigHelpers)

set_target_properties(calve_api PROPERTIES OUTPUT_NAME calve SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_options(calve_api PRIVATE LINKER:--no-undefined)

configure_file(cmake/calveConfig.cmake.in calveConfig.cmake @ONLY)
write_basic_package_version_file(calveConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

# Copied as files, so that they keep the search path that leads to the environment's libraries.
install(PROGRAMS $<TARGET_FILE:calve> DESTINATION bin)
install(PROGRAMS $<TARGET_FILE:calve_api> DESTINATION lib)
install(DIRECTORY include/calve DESTINATION include)
install(FILES ${PROJECT_BINARY_DIR}/calveConfig.cmake ${PROJECT_BINARY_DIR}/calveConfigVersion.cmake
  DESTINATION lib/cmake/calve)
