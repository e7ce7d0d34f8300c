include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tracelode)

install(TARGETS command)
install(TARGETS tracelode EXPORT tracelode)
install(DIRECTORY include/tracelode TYPE INCLUDE)
install(EXPORT tracelode NAMESPACE tracelode:: FILE tracelodeConfig.cmake DESTINATION ${package_dir})

write_basic_package_version_file(tracelodeConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/tracelodeConfigVersion.cmake DESTINATION ${package_dir})

# Relative to the file itself, so that the prefix can be chosen at install time.
file(RELATIVE_PATH includes_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tracelode.pc.in tracelode.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tracelode.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
