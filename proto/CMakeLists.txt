# The wire scanner and the XSpace encoder, which the collector uses too, and so need no library.
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/message\\.c$")
add_library(xp_proto STATIC ${sources})
target_include_directories(xp_proto SYSTEM PUBLIC ${proto_root})
target_link_libraries(xp_proto PUBLIC xp_base)
xp_write_field_numbers(xplane.proto)

if(NOT XPLAINER_COLLECTOR_ONLY)
  xp_add_proto(xp_messages hlo.proto profiler_service.proto summary.proto xprof_stats.proto)
  xp_write_field_numbers(hlo.proto)
  xp_write_field_numbers(profiler_service.proto)
  target_sources(xp_messages PRIVATE message.c)
  target_link_libraries(xp_messages PUBLIC xp_proto)
endif()

if(XPLAINER_TESTS)
  xp_add_proto(xp_xplane_proto xplane.proto)
endif()
