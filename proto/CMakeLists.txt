file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(xp_proto STATIC ${sources})
target_link_libraries(xp_proto PUBLIC xp_base)

if(XPLAINER_TESTS)
  xp_add_proto(xp_xplane_proto xplane.proto)
endif()
