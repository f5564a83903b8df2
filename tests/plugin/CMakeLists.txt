xp_add_test(test_lanes SOURCES test_lanes.c LIBRARIES xp_enrich xp_timeline)
xp_add_test(test_damage SOURCES test_damage.c LIBRARIES xp_store)
xp_add_test(test_vectors SOURCES test_vectors.c LIBRARIES xp_codec)

# The program as docs/extending.md extends it. These copies of the two lists take the place of the libraries' own.
function(xp_with_row source type name before)
  set(source ${PROJECT_SOURCE_DIR}/plugin/${source})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  string(REGEX REPLACE "(\n[^\n]* ${before}\\[\\] = {)" "\nextern const ${type} ${name};\\1&${name}," text "${text}")
  file(GENERATE OUTPUT with_${name}.c CONTENT "${text}")
endfunction()
xp_with_row(import/formats.c xp_format xp_laps_format formats)
xp_with_row(analysis/analysis.c xp_analysis xp_longest xp_analyses)
add_executable(extended $<TARGET_OBJECTS:xplainer> with_xp_laps_format.c with_xp_longest.c
               ${PROJECT_SOURCE_DIR}/docs/examples/laps.c ${PROJECT_SOURCE_DIR}/docs/examples/longest.c)
target_link_libraries(extended PRIVATE xp_query xp_server xp_collector)
set_target_properties(extended PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
