# With XPLAINER_GPU_TESTS, the tests for a real GPU, which need no cmocka. With XPLAINER_TESTS, those on the double.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(gpu_device STATIC device.c)
target_link_libraries(gpu_device PUBLIC deps::nvidia xplainer_collector Threads::Threads ${CMAKE_DL_LIBS})
add_executable(hardware hardware.c trace.c record_versions.c)
target_link_libraries(hardware PRIVATE gpu_device xp_proto)
set(hardware_tests kernels graphs memory threads restarts graph-capture counters-by-kernel counters-over-time)

if(XPLAINER_GPU_TESTS)
  foreach(test IN LISTS hardware_tests)
    add_test(NAME gpu.${test} COMMAND hardware ${test})
  endforeach()
  find_package(Python QUIET COMPONENTS Interpreter)
  set(python ${Python_EXECUTABLE})
  if(NOT python)
    set(python sh -c "echo skipped: no Python && exit 77")
  endif()
  foreach(test kernels overhead)
    add_test(NAME gpu.torch-${test} COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/against_torch.py ${test}
      $<TARGET_FILE:xplainer_collector> $<TARGET_FILE:hardware>)
  endforeach()
  foreach(test two-ranks graph after-window jax-loop)
    add_test(NAME gpu.python-${test} COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/with_frameworks.py ${test}
      $<TARGET_FILE:hardware>)
    set_tests_properties(gpu.python-${test} PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
  endforeach()
  get_directory_property(tests TESTS)
  set_tests_properties(${tests} PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ON TIMEOUT 900)
endif()

if(NOT XPLAINER_TESTS)
  return()
endif()

add_executable(annotated annotated.c)
target_link_libraries(annotated PRIVATE deps::nvidia Threads::Threads ${CMAKE_DL_LIBS})
add_executable(planted planted.c)
target_link_libraries(planted PRIVATE gpu_device)

function(xp_find_wheels name out)
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/dev env ${name} OUTPUT_VARIABLE prefix OUTPUT_STRIP_TRAILING_WHITESPACE
    COMMAND_ERROR_IS_FATAL ANY)
  file(GLOB folder ${prefix}/lib/python3.??/site-packages/nvidia)
  set(${out} ${folder} PARENT_SCOPE)
endfunction()

# The rest of the arguments are variables for the double.
function(xp_add_test_on_double name major test)
  set(root ${CMAKE_CURRENT_BINARY_DIR}/cuda${major})
  set(variables LD_LIBRARY_PATH=${root}/driver CUDA_HOME=${root} PYTHONPATH= VIRTUAL_ENV= CONDA_PREFIX= ${ARGN})
  add_test(NAME ${name} COMMAND hardware ${test})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT "${variables}")
endfunction()

# cuda<major>/driver is for LD_LIBRARY_PATH, and cuda<major> for CUDA_HOME. The rest of the arguments hold headers.
function(xp_add_double major real)
  set(root ${CMAKE_CURRENT_BINARY_DIR}/cuda${major})
  add_library(double_driver${major} SHARED double/driver.c)
  add_library(double_nvml${major} SHARED double/nvml.c)
  add_library(double_cupti${major} SHARED double/choosing.c double/cupti.c double/metrics.c)
  set_target_properties(double_driver${major} PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${root}/driver)
  set_target_properties(double_nvml${major} PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${root}/driver)
  set_target_properties(double_cupti${major} PROPERTIES OUTPUT_NAME cupti SOVERSION ${major} LIBRARY_OUTPUT_DIRECTORY ${root}/lib)
  target_include_directories(double_driver${major} SYSTEM PUBLIC ${ARGN} ${nvidia_stand_ins})
  target_link_libraries(double_driver${major} PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
  target_link_libraries(double_nvml${major} PRIVATE double_driver${major})
  target_link_libraries(double_cupti${major} PRIVATE double_driver${major})
  target_compile_definitions(double_cupti${major} PRIVATE REAL_CUPTI="${real}/lib/libcupti.so.${major}")
  file(MAKE_DIRECTORY ${root}/lib)
  foreach(name libnvperf_host.so libnvperf_target.so)
    file(CREATE_LINK ${real}/lib/${name} ${root}/lib/${name} SYMBOLIC)
  endforeach()

  foreach(test IN LISTS hardware_tests)
    xp_add_test_on_double(double${major}.${test} ${major} ${test})
  endforeach()
endfunction()

xp_find_wheels(cupti newest)
xp_find_wheels(cupti-13.0 first_13)
xp_add_double(12 ${newest}/cuda_cupti
  ${newest}/cuda_cupti/include ${newest}/cuda_runtime/include ${newest}/nvml_dev/include ${newest}/cu13/include)
xp_add_double(13 ${first_13}/cu13 ${first_13}/cu13/include ${newest}/cu13/include)
xp_add_test_on_double(double12.8.restarts 12 restarts DOUBLE_VERSION=26)
xp_add_test_on_double(double13.3.restarts 13 restarts DOUBLE_VERSION=130300 DOUBLE_PEER=1)
