# All of libxplainer. The hooks, the program and the tests take what they need of it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS buffer/*.c control/*.c output/*.c session/*.c sources/*.c)
if(dw_include)
  list(FILTER sources EXCLUDE REGEX "/no_sampler\\.c$")
else()
  message(STATUS "Building without native stacks, which need libdw's headers")
  list(FILTER sources EXCLUDE REGEX "/sources/sampler/")
endif()
add_library(xp_collector STATIC ${sources})
if(dw_include) # only the headers: the library is loaded when sampling starts
  target_include_directories(xp_collector SYSTEM PUBLIC ${dw_include})
endif()
target_compile_options(xp_collector PRIVATE -fno-plt)
target_include_directories(xp_collector PUBLIC include)
target_link_libraries(xp_collector PUBLIC xp_proto ${CMAKE_DL_LIBS} rt PRIVATE deps::nvidia)
if(TARGET deps::cjson)
  target_link_libraries(xp_collector PRIVATE deps::cjson)
  target_compile_definitions(xp_collector PRIVATE XP_HAS_CJSON)
endif()

# These live in other people's processes: each exports only what its map lists, and is never unloaded, since threads
# that end later still run its code.
function(xp_make_self_contained target map)
  cmake_path(ABSOLUTE_PATH map)
  target_link_libraries(${target} PRIVATE xp_collector)
  target_link_options(${target} PRIVATE LINKER:--version-script=${map} LINKER:-z,nodelete)
  if(NOT XPLAINER_SANITIZE) # whose runtime may be left to the program
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${map})
endfunction()

add_library(xplainer_collector SHARED $<TARGET_OBJECTS:xp_collector>)
xp_make_self_contained(xplainer_collector xplainer.map)
target_link_options(xplainer_collector PRIVATE LINKER:-Bsymbolic-functions)
target_include_directories(xplainer_collector PUBLIC include)
set_target_properties(xplainer_collector PROPERTIES OUTPUT_NAME xplainer SOVERSION 0)

file(GLOB sources CONFIGURE_DEPENDS preload/*.c)
add_library(xplainer_preload MODULE ${sources})
target_link_libraries(xplainer_preload PRIVATE xplainer_collector xp_base)
set_target_properties(xplainer_preload PROPERTIES INSTALL_RPATH $ORIGIN INTERPROCEDURAL_OPTIMIZATION OFF)
# A sanitizer follows frame pointers from malloc to its caller.
target_compile_options(xplainer_preload PRIVATE -fno-builtin -fno-omit-frame-pointer)

add_subdirectory(python)
