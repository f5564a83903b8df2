# What is generated from the .proto files. Headers are included as "proto/<header>".

set(proto_root ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${proto_root}/proto)

# xp_add_proto(<target> <name>.proto...) makes a static library of protobuf-c's code, with the headers <name>.pb-c.h.
function(xp_add_proto target)
  set(plugin)
  if(NOT PROTOC MATCHES "protoc-c$") # which has the generator built in
    set(plugin --plugin=${PROTOC_GEN_C})
  endif()
  add_library(${target} STATIC)
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file)
    cmake_path(GET file PARENT_PATH folder)
    cmake_path(GET file STEM name)
    add_custom_command(
      OUTPUT ${proto_root}/proto/${name}.pb-c.c ${proto_root}/proto/${name}.pb-c.h
      COMMAND ${PROTOC} ${plugin} --proto_path=${folder} --c_out=${proto_root}/proto ${file}
      DEPENDS ${file}
      VERBATIM)
    target_sources(${target} PRIVATE ${proto_root}/proto/${name}.pb-c.c)
    set_source_files_properties(${proto_root}/proto/${name}.pb-c.c PROPERTIES COMPILE_OPTIONS -w)
  endforeach()
  target_include_directories(${target} SYSTEM PUBLIC ${proto_root})
  target_link_libraries(${target} PUBLIC deps::protobuf_c)
endfunction()

# xp_write_field_numbers(<name>.proto) writes <name>.fields.h for the wire scanner, with a constant <Message>_<field> for
# each field. It needs no protoc, which a build of the collector may lack, and so knows only a field to a line, in
# messages that are not nested.
function(xp_write_field_numbers file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(STRINGS ${file} lines REGEX "^(message | .* = [0-9]+)")
  set(constants)
  foreach(line IN LISTS lines)
    if(line MATCHES "^message ([A-Za-z]+)")
      set(message ${CMAKE_MATCH_1})
    elseif(line MATCHES " ([a-z0-9_]+) = ([0-9]+)")
      string(APPEND constants "    ${message}_${CMAKE_MATCH_1} = ${CMAKE_MATCH_2},\n")
    endif()
  endforeach()
  cmake_path(GET file STEM name)
  file(CONFIGURE OUTPUT ${proto_root}/proto/${name}.fields.h
    CONTENT "/* Generated from ${file}. */\n#pragma once\n\nenum {\n${constants}};\n")
endfunction()
