include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tracelode)

install(TARGETS command)
if(NOT CMAKE_CROSSCOMPILING AND NOT SKBUILD)
  add_custom_command(OUTPUT tracelode.1 completion.bash completion.zsh completion.fish DEPENDS command VERBATIM
                     COMMAND command --manual > tracelode.1
                     COMMAND command --completion bash > completion.bash
                     COMMAND command --completion zsh > completion.zsh
                     COMMAND command --completion fish > completion.fish)
  add_custom_target(manual ALL DEPENDS tracelode.1 completion.bash completion.zsh completion.fish)
  install(FILES ${PROJECT_BINARY_DIR}/tracelode.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${PROJECT_BINARY_DIR}/completion.bash RENAME tracelode
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install(FILES ${PROJECT_BINARY_DIR}/completion.zsh RENAME _tracelode
          DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
  install(FILES ${PROJECT_BINARY_DIR}/completion.fish RENAME tracelode.fish
          DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
endif()
install(TARGETS tracelode EXPORT tracelode)
install(DIRECTORY include/tracelode TYPE INCLUDE)
install(EXPORT tracelode NAMESPACE tracelode:: FILE tracelodeConfig.cmake DESTINATION ${package_dir})

write_basic_package_version_file(tracelodeConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/tracelodeConfigVersion.cmake DESTINATION ${package_dir})

# Relative to the file itself, so that the prefix can be chosen at install time.
file(RELATIVE_PATH includes_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tracelode.pc.in tracelode.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tracelode.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Only on request, since these names may belong to lttng-analyses itself.
foreach(name cputop memtop syscallstats irqstats irqlog irqfreq schedstats schedlog schedtop schedfreq iousagetop
             iolatencystats iolatencytop iolatencyfreq iolog periodstats periodlog periodtop periodfreq)
  foreach(link lttng-${name} lttng-${name}-mi)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lttng-names)
    file(CREATE_LINK tracelode ${PROJECT_BINARY_DIR}/lttng-names/${link} SYMBOLIC)
    install(FILES ${PROJECT_BINARY_DIR}/lttng-names/${link} TYPE BIN COMPONENT lttng-names EXCLUDE_FROM_ALL)
  endforeach()
endforeach()
# So that the links also work where they are built.
file(CREATE_LINK ../tracelode ${PROJECT_BINARY_DIR}/lttng-names/tracelode SYMBOLIC)
