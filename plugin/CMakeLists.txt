# One library for each layer. Each may use only those that it links.
function(xp_add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
  add_library(xp_${name} STATIC ${sources})
  target_link_libraries(xp_${name} PUBLIC ${ARGN})
endfunction()

xp_add_layer(model xp_base m)
xp_add_layer(formats xp_model xp_proto deps::brotli deps::sqlite deps::zlib)
xp_add_layer(analysis xp_model)
xp_add_layer(query xp_analysis deps::sqlite)
xp_add_layer(logdir xp_formats xp_analysis)
xp_add_layer(server xp_query xp_logdir xp_collector xp_web_assets deps::microhttpd deps::nghttp2)

file(GLOB commands CONFIGURE_DEPENDS cli/*.c)
add_executable(xplainer ${commands})
target_link_libraries(xplainer PRIVATE xp_query xp_server xp_collector)
