# The Python package: its extension, and an importable copy of the whole in <build>/python.

set(source_root ${PROJECT_SOURCE_DIR}/python)
set(build_root ${PROJECT_BINARY_DIR}/python)

file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${source_root}
  ${source_root}/*.py ${source_root}/*.pyi ${source_root}/*.typed ${source_root}/*.pth)
foreach(module IN LISTS modules)
  add_custom_command(OUTPUT ${build_root}/${module} DEPENDS ${source_root}/${module} COMMENT ""
    COMMAND ${CMAKE_COMMAND} -E copy ${source_root}/${module} ${build_root}/${module})
endforeach()
list(TRANSFORM modules PREPEND ${build_root}/)
add_custom_target(xplainer_python_modules ALL DEPENDS ${modules})

add_library(xplainer_jax_hook MODULE ../hooks/jax.c)
xp_make_self_contained(xplainer_jax_hook ../hooks/jax.map)
set_target_properties(xplainer_jax_hook PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${build_root}/jax_plugins/xplainer)

add_library(xplainer_tensorflow_hook MODULE ../hooks/tensorflow.c)
xp_make_self_contained(xplainer_tensorflow_hook ../hooks/tensorflow.map)
target_compile_definitions(xplainer_tensorflow_hook PRIVATE
  XP_HOOK_FILE_NAME="$<TARGET_FILE_NAME:xplainer_tensorflow_hook>")
set_target_properties(xplainer_tensorflow_hook PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${build_root}/xplainer/_hooks)

if(SKBUILD)
  set(packages .)
  install(FILES ${source_root}/xplainer.pth ${source_root}/_xplainer_startup.py
    ${source_root}/_xplainer_tensorflow.py DESTINATION ${packages})
else()
  include(GNUInstallDirs)
  set(packages ${CMAKE_INSTALL_LIBDIR}/xplainer/python)
  install(DIRECTORY ${source_root}/ DESTINATION ${packages} PATTERN __pycache__ EXCLUDE)
endif()
install(TARGETS xplainer_jax_hook DESTINATION ${packages}/jax_plugins/xplainer)
install(TARGETS xplainer_tensorflow_hook DESTINATION ${packages}/xplainer/_hooks)

# Under the stable ABI, the headers of any Python from 3.10 on make an extension for them all.
find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python_Development.Module_FOUND AND XPLAINER_FETCH)
  xp_fetch(base)
  file(GLOB Python_INCLUDE_DIRS ${PROJECT_BINARY_DIR}/fetched/base/include/python3*)
endif()
if(NOT EXISTS "${Python_INCLUDE_DIRS}/Python.h")
  if(SKBUILD OR (XPLAINER_TESTS AND NOT CMAKE_CROSSCOMPILING))
    message(FATAL_ERROR "The build needs Python's headers. On Debian or Ubuntu, run:\n  sudo apt-get install python3-dev")
  endif()
  message(STATUS "Python's headers are missing, so Python jobs will get no spans and no framework's ops")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
set(map ${CMAKE_CURRENT_SOURCE_DIR}/native.map)
add_library(xplainer_python MODULE ${sources})
target_include_directories(xplainer_python SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
target_link_libraries(xplainer_python PRIVATE xplainer_collector xp_proto rt ${CMAKE_DL_LIBS})
target_compile_options(xplainer_python PRIVATE -fno-plt)
target_link_options(xplainer_python PRIVATE LINKER:--version-script=${map} LINKER:--disable-new-dtags)
set_target_properties(xplainer_python PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so LINK_DEPENDS ${map}
  LIBRARY_OUTPUT_DIRECTORY ${build_root}/xplainer INSTALL_RPATH $ORIGIN)

# Installers disagree on the way from a package to the prefix's lib, so the package has a copy of the collector. A
# process still loads only one, since both have the same soname.
install(TARGETS xplainer_python DESTINATION ${packages}/xplainer)
install(PROGRAMS $<TARGET_FILE:xplainer_collector> DESTINATION ${packages}/xplainer)
if(bundled_libdw)
  install(PROGRAMS ${bundled_libdw} DESTINATION ${packages}/xplainer)
endif()
