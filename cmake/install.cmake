include(CMakePackageConfigHelpers)

set(package_dir share/cmake/urwald)
set_target_properties(urwald_serial PROPERTIES EXPORT_NAME serial)
install(TARGETS urwald urwald_serial EXPORT urwaldTargets INCLUDES DESTINATION include)
install(EXPORT urwaldTargets NAMESPACE urwald:: DESTINATION ${package_dir})
install(DIRECTORY cpp/include/urwald DESTINATION include)

write_basic_package_version_file(urwaldConfigVersion.cmake
  COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(FILES
  cmake/urwaldConfig.cmake
  cmake/urwaldEngine.cmake
  cpp/src/engine.cpp
  ${PROJECT_BINARY_DIR}/urwaldConfigVersion.cmake
  DESTINATION ${package_dir})
