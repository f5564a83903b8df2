file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(xp_base STATIC ${sources})
target_link_libraries(xp_base PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
