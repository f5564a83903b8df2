# Where things go: bin/xplainer, include/xplainer.h, lib/libxplainer.so, and bundled libraries in lib/xplainer.
# A wheel has the same layout under the environment's prefix, and the hooks in site-packages.

if(SKBUILD)
  set(bin ${SKBUILD_DATA_DIR}/bin)
  set(include ${SKBUILD_DATA_DIR}/include)
  set(lib ${SKBUILD_DATA_DIR}/lib)
else()
  include(GNUInstallDirs)
  set(bin ${CMAKE_INSTALL_BINDIR})
  set(include ${CMAKE_INSTALL_INCLUDEDIR})
  set(lib ${CMAKE_INSTALL_LIBDIR})
endif()

install(TARGETS xplainer_collector xplainer_preload DESTINATION ${lib})
if(bundled_libdw)
  install(PROGRAMS ${bundled_libdw} DESTINATION ${lib})
endif()
install(FILES ${PROJECT_SOURCE_DIR}/collectors/include/xplainer.h DESTINATION ${include})

# These find the rest by their own place, since a wheel does not know its prefix.
if(SKBUILD)
  set(prefix ${SKBUILD_DATA_DIR})
else()
  set(prefix ${CMAKE_INSTALL_PREFIX})
endif()
foreach(folder lib include)
  cmake_path(ABSOLUTE_PATH ${folder} BASE_DIRECTORY ${prefix} OUTPUT_VARIABLE ${folder}_from_prefix)
  cmake_path(RELATIVE_PATH ${folder}_from_prefix BASE_DIRECTORY ${prefix})
endforeach()
cmake_path(RELATIVE_PATH prefix BASE_DIRECTORY ${prefix}/${lib_from_prefix}/pkgconfig OUTPUT_VARIABLE prefix_from_pkgconfig)
configure_file(cmake/xplainer.pc.in xplainer.pc @ONLY)
configure_file(cmake/xplainer-config.cmake.in xplainer-config.cmake @ONLY)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(xplainer-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/xplainer.pc DESTINATION ${lib}/pkgconfig)
install(FILES ${PROJECT_BINARY_DIR}/xplainer-config.cmake ${PROJECT_BINARY_DIR}/xplainer-config-version.cmake
  DESTINATION ${lib}/cmake/xplainer)

if(XPLAINER_COLLECTOR_ONLY)
  return()
endif()

install(TARGETS xplainer DESTINATION ${bin})
if(XPLAINER_BUNDLE)
  cmake_path(RELATIVE_PATH lib BASE_DIRECTORY ${bin} OUTPUT_VARIABLE lib_from_bin)
  set_target_properties(xplainer PROPERTIES INSTALL_RPATH $ORIGIN/${lib_from_bin}/xplainer)
  # The older tag wins over LD_LIBRARY_PATH, which clusters fill with other builds of these libraries.
  target_link_options(xplainer PRIVATE LINKER:--disable-new-dtags)
  install(CODE "set(PROGRAM [[$<TARGET_FILE:xplainer>]])
                set(PREFIXES [[${XPLAINER_BUNDLE}]])
                set(DESTINATION [[${lib}/xplainer]])")
  install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/scripts/bundle_libraries.cmake)
endif()
