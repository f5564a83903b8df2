# How all of our C is compiled: the standard, warnings, hardening, sanitizers and link-time optimisation.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Debug, Release or RelWithDebInfo" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(CheckPIESupported)
check_pie_supported()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla $<$<BOOL:${XPLAINER_WERROR}>:-Werror>)
add_compile_options(-fstack-protector-strong -fstack-clash-protection -ffunction-sections -fdata-sections)
add_link_options(LINKER:-z,relro,-z,now,-z,noexecstack,--as-needed,--gc-sections)

if(XPLAINER_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -g)
  add_link_options(-fsanitize=address,undefined)
  if(CMAKE_C_COMPILER_ID STREQUAL Clang)
    # Clang, unlike GCC, warns of members that are left to be zero, stops at a null pointer plus zero, and in older
    # releases does not define this macro.
    add_compile_options(-Wno-missing-field-initializers -fno-sanitize=pointer-overflow)
    add_compile_definitions(__SANITIZE_ADDRESS__=1)
  endif()
  if(XPLAINER_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
    add_compile_definitions(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
  endif()
elseif(XPLAINER_SANITIZE_THREADS)
  add_compile_options(-fsanitize=thread -g)
  add_link_options(-fsanitize=thread)
elseif(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
  # Some compilers define it already, and warn if it is defined again.
  add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
  if(CMAKE_BUILD_TYPE STREQUAL Release AND NOT DEFINED CMAKE_INTERPROCEDURAL_OPTIMIZATION)
    include(CheckIPOSupported)
    check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
  endif()
endif()
