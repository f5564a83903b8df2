# cJSON, as the target deps::cjson. It is compiled here, since the collector needs it static and hidden, and neither
# Debian nor conda-forge packages it so.

set(XPLAINER_CJSON "" CACHE PATH "A folder with cJSON.c and cJSON.h; by default they are fetched")

# Takes the distribution's source, with its patches, or where there is no apt, the makers' release.
function(xp_fetch_cjson folder)
  message(STATUS "Fetching cJSON's source")
  file(REMOVE_RECURSE ${folder})
  execute_process(COMMAND bash ${PROJECT_SOURCE_DIR}/tools/debian_source.sh cjson ${folder} TIMEOUT 120 ERROR_QUIET)
  if(EXISTS ${folder}/cJSON.c)
    return()
  endif()
  set(files cJSON.h cJSON.c)
  set(hashes
    25b0145150d500498e4d209cec69c18c42cf818bffcc54690be3b895a2a16dee
    298581a04a36c0165da4b0aade235c23088cb2faa58651d720ea2f3706ed0b0d)
  foreach(file expected IN ZIP_LISTS files hashes)
    file(DOWNLOAD https://raw.githubusercontent.com/DaveGamble/cJSON/v1.7.19/${file} ${folder}/download TIMEOUT 30
      STATUS ignored)
    file(SHA256 ${folder}/download hash)
    if(NOT hash STREQUAL expected)
      return()
    endif()
    file(RENAME ${folder}/download ${folder}/${file})
  endforeach()
endfunction()

set(cjson_source ${XPLAINER_CJSON})
if(NOT cjson_source)
  set(cjson_source ${PROJECT_BINARY_DIR}/fetched/cjson)
  if(NOT EXISTS ${cjson_source}/cJSON.c AND (XPLAINER_FETCH OR NOT SKBUILD))
    xp_fetch_cjson(${cjson_source})
  endif()
endif()

if(NOT EXISTS ${cjson_source}/cJSON.c)
  set(advice "Unpack a release of cJSON, and name its folder with -DXPLAINER_CJSON=FOLDER.")
  if(XPLAINER_CJSON OR NOT XPLAINER_COLLECTOR_ONLY)
    message(FATAL_ERROR "The build needs cJSON's source, which is not in ${cjson_source}. ${advice}")
  endif()
  message(WARNING "cJSON's source could not be fetched, so this collector will refuse config files. ${advice}")
  return()
endif()

configure_file(${cjson_source}/cJSON.h ${PROJECT_BINARY_DIR}/cjson/include/cjson/cJSON.h COPYONLY)
add_library(xp_cjson STATIC ${cjson_source}/cJSON.c)
target_include_directories(xp_cjson SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/cjson/include)
# A job may have set a locale whose decimal mark is a comma.
target_compile_definitions(xp_cjson PRIVATE ENABLE_LOCALES)
target_compile_options(xp_cjson PRIVATE -w)
set_target_properties(xp_cjson PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_library(deps::cjson ALIAS xp_cjson)
