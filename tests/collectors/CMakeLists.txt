add_library(collector_harness STATIC harness.c)
target_link_libraries(collector_harness PUBLIC xp_base xp_xplane_proto deps::cmocka)
target_include_directories(collector_harness PUBLIC ${PROJECT_SOURCE_DIR}/collectors/include)
if(CMAKE_CROSSCOMPILING_EMULATOR)
  target_compile_definitions(collector_harness PUBLIC UNDER_QEMU)
endif()

foreach(test test_capture test_concurrency test_flight test_output test_streaming)
  xp_add_test(${test} SOURCES ${test}.c LIBRARIES collector_harness xplainer_collector)
endforeach()
xp_add_test(test_sampler SOURCES test_sampler.c LIBRARIES collector_harness xplainer_collector xp_collector)
add_library(inlining MODULE jobs/inlining.c)
target_compile_options(inlining PRIVATE -O2 -g)
set_target_properties(inlining PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(test_sampler PRIVATE INLINING_LIBRARY="$<TARGET_FILE:inlining>")
target_link_options(test_sampler PRIVATE LINKER:--strip-debug) # so that its own frames read the same in every build
add_dependencies(test_sampler inlining)
xp_add_test(test_system SOURCES test_system.c LIBRARIES collector_harness xp_collector)

# Linked statically, so that the linker can put the test between the collector and the C library.
xp_add_test(test_failures SOURCES test_failures.c LIBRARIES collector_harness xp_collector)
target_link_options(test_failures PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=mmap,--wrap=pthread_create)

add_executable(capture_example ${PROJECT_SOURCE_DIR}/docs/examples/capture.c)
target_link_libraries(capture_example PRIVATE xplainer_collector)
set_target_properties(capture_example PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

foreach(job looping unmodified)
  add_executable(${job} jobs/${job}.c)
  set_target_properties(${job} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
target_link_libraries(looping PRIVATE xplainer_collector)
target_link_libraries(unmodified PRIVATE Threads::Threads)

xp_add_test(test_control SOURCES test_control.c LIBRARIES collector_harness xplainer_collector xp_collector)
set(words ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:looping>)
list(JOIN words "\",\"" words)
target_compile_definitions(test_control PRIVATE LOOPING_COMMAND="${words}")
add_dependencies(test_control looping)

# With link-time optimisation, the linker would otherwise drop the shared library for the static one.
target_link_options(test_sampler PRIVATE LINKER:--no-as-needed)
target_link_options(test_control PRIVATE LINKER:--no-as-needed)
