# The Python package: its extension, and an importable copy of the whole in <build>/python.

set(source_root ${PROJECT_SOURCE_DIR}/python)
set(build_root ${PROJECT_BINARY_DIR}/python)

file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${source_root}
  ${source_root}/*.py ${source_root}/*.pyi ${source_root}/*.typed)
foreach(module IN LISTS modules)
  add_custom_command(OUTPUT ${build_root}/${module} DEPENDS ${source_root}/${module} COMMENT ""
    COMMAND ${CMAKE_COMMAND} -E copy ${source_root}/${module} ${build_root}/${module})
endforeach()
list(TRANSFORM modules PREPEND ${build_root}/)
add_custom_target(xplainer_python_modules ALL DEPENDS ${modules})

add_library(xplainer_jax_hook MODULE ../../hooks/jax.c)
xp_make_self_contained(xplainer_jax_hook ../../hooks/jax.map)
set_target_properties(xplainer_jax_hook PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${build_root}/jax_plugins/xplainer)

if(SKBUILD)
  set(packages .)
else()
  include(GNUInstallDirs)
  set(packages ${CMAKE_INSTALL_LIBDIR}/xplainer/python)
  install(DIRECTORY ${source_root}/ DESTINATION ${packages} PATTERN __pycache__ EXCLUDE)
endif()
install(TARGETS xplainer_jax_hook DESTINATION ${packages}/jax_plugins/xplainer)
