# Other people's libraries, as the targets deps::<name>, and the tools that the build runs.

find_package(Threads REQUIRED)

# A row is the target's name, a header, the library and Debian's package. A library that is only loaded at run time is "-".
set(libraries)
if(NOT XPLAINER_COLLECTOR_ONLY)
  list(APPEND libraries
    "brotli brotli/decode.h brotlidec libbrotli-dev"
    "microhttpd microhttpd.h microhttpd libmicrohttpd-dev"
    "nghttp2 nghttp2/nghttp2.h nghttp2 libnghttp2-dev"
    "sqlite sqlite3.h sqlite3 libsqlite3-dev"
    "zlib zlib.h z zlib1g-dev")
endif()
if(XPLAINER_TESTS OR NOT XPLAINER_COLLECTOR_ONLY)
  set(uses_protobuf_c ON)
  list(APPEND libraries
    "protobuf_c protobuf-c/protobuf-c.h protobuf-c libprotobuf-c-dev"
    "dw elfutils/libdw.h - libdw-dev")
else()
  find_path(dw_include elfutils/libdw.h NO_CACHE)
endif()
if(XPLAINER_TESTS)
  list(APPEND libraries "cmocka cmocka.h cmocka libcmocka-dev")
endif()

# Looks afresh each time, so that headers, libraries and protoc never come from different places.
# Sets `missing` to the Debian packages that would give what was not found.
macro(xp_find_libraries)
  set(missing)
  set(CMAKE_PREFIX_PATH ${XPLAINER_BUNDLE} ${CMAKE_PREFIX_PATH})
  foreach(row IN LISTS libraries)
    separate_arguments(row)
    list(POP_FRONT row name header library package)
    unset(${name}_include)
    unset(${name}_library)
    find_path(${name}_include ${header} NO_CACHE)
    if(library STREQUAL "-" AND ${name}_include)
      continue()
    endif()
    find_library(${name}_library ${library} NO_CACHE)
    if(NOT ${name}_include OR NOT ${name}_library)
      list(APPEND missing ${package})
      continue()
    endif()
    if(NOT TARGET deps::${name})
      add_library(deps::${name} UNKNOWN IMPORTED)
    endif()
    set_target_properties(deps::${name} PROPERTIES
      IMPORTED_LOCATION ${${name}_library}
      INTERFACE_INCLUDE_DIRECTORIES ${${name}_include})
  endforeach()
  unset(PROTOC)
  unset(PROTOC_GEN_C)
  find_program(PROTOC NAMES protoc-c protoc NAMES_PER_DIR NO_CACHE)
  find_program(PROTOC_GEN_C protoc-gen-c NO_CACHE)
  if(uses_protobuf_c AND NOT (PROTOC AND PROTOC_GEN_C))
    list(APPEND missing protobuf-c-compiler)
  endif()
endmacro()

# Installs the packages of tools/conda/<name>.txt, and any others named, in fetched/<name>. A failure is left for the
# search that follows to report.
function(xp_fetch name)
  set(prefix ${PROJECT_BINARY_DIR}/fetched/${name})
  if(NOT EXISTS ${prefix}/conda-meta)
    message(STATUS "Fetching ${name} from conda-forge")
    file(STRINGS ${PROJECT_SOURCE_DIR}/tools/conda/${name}.txt packages)
    execute_process(COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tools/conda_install.py ${prefix} ${packages} ${ARGN})
  endif()
endfunction()

xp_find_libraries()
if(missing AND XPLAINER_FETCH)
  xp_fetch(libraries libmicrohttpd elfutils)
  list(APPEND XPLAINER_BUNDLE ${PROJECT_BINARY_DIR}/fetched/libraries)
  xp_find_libraries()
endif()

# A conda prefix may have GNU libiconv, whose header renames the functions to those of a library that we do not link.
# So the C library's header, known by the features.h beside it, is put first.
foreach(folder IN LISTS CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES)
  if(EXISTS ${folder}/iconv.h AND EXISTS ${folder}/features.h)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/libc/iconv.h CONTENT "#include \"${folder}/iconv.h\"\n")
    include_directories(SYSTEM ${PROJECT_BINARY_DIR}/libc)
    break()
  endif()
endforeach()

# The wheel's libdw, which is installed beside each copy of the collector.
find_file(bundled_libdw lib/libxplainer-dw.so.1 PATHS ${XPLAINER_BUNDLE} NO_DEFAULT_PATH NO_CACHE)

if(XPLAINER_PAGE AND NOT XPLAINER_COLLECTOR_ONLY)
  find_program(NPM npm NO_CACHE)
  if(NOT NPM AND XPLAINER_FETCH)
    xp_fetch(node)
    find_program(NPM npm PATHS ${PROJECT_BINARY_DIR}/fetched/node/bin NO_CACHE)
  endif()
  # A Python package without its page would be a Profile tab with nothing in it.
  if(NOT NPM AND SKBUILD)
    list(APPEND missing npm)
  endif()
endif()

if(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR "The build needs more packages. On Debian or Ubuntu, run:\n  sudo apt-get install ${missing}")
endif()
