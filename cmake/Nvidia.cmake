# NVIDIA's headers, as the target deps::nvidia. Nothing links to NVIDIA's libraries: they are loaded at run time.

set(XPLAINER_CUDA "" CACHE PATH "A CUDA toolkit, or a Python environment with NVIDIA's wheels, to take headers from")

set(nvidia_headers cuda.h cuda_occupancy.h crt/host_defines.h cupti.h nvml.h nvtx3/nvToolsExt.h)

# Sets `nvidia_folders` if the root has every header, so that all are of one release.
function(xp_find_nvidia_below root)
  file(GLOB folders
    ${root}/include ${root}/extras/CUPTI/include ${root}/targets/*/include
    ${root}/nvidia/cu13/include ${root}/lib*/python3*/site-packages/nvidia/cu13/include)
  foreach(header IN LISTS nvidia_headers)
    unset(folder)
    find_path(folder ${header} PATHS ${folders} NO_DEFAULT_PATH NO_CACHE)
    if(NOT folder)
      return()
    endif()
    list(APPEND found ${folder})
  endforeach()
  list(REMOVE_DUPLICATES found)
  set(nvidia_folders ${found} PARENT_SCOPE)
endfunction()

if(XPLAINER_CUDA)
  set(nvidia_roots ${XPLAINER_CUDA})
elseif(XPLAINER_TESTS)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS tools/envs/cupti.txt)
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/dev env cupti
    OUTPUT_VARIABLE nvidia_roots OUTPUT_STRIP_TRAILING_WHITESPACE)
else()
  find_package(Python QUIET COMPONENTS Interpreter)
  if(Python_EXECUTABLE)
    execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(*filter(None, sys.path), sep=';', end='')"
      OUTPUT_VARIABLE nvidia_packages)
  endif()
  find_program(nvcc nvcc NO_CACHE)
  if(nvcc)
    file(REAL_PATH ${nvcc} nvcc)
    get_filename_component(nvcc_root ${nvcc}/../.. ABSOLUTE)
  endif()
  # pip has fetched the pinned wheels. Elsewhere a toolkit is the likelier to be meant.
  set(nvidia_roots $ENV{CUDA_HOME} $ENV{CUDA_PATH} ${nvcc_root} /usr/local/cuda /opt/cuda $ENV{CONDA_PREFIX})
  if(SKBUILD)
    list(PREPEND nvidia_roots ${nvidia_packages})
  endif()
  list(APPEND nvidia_roots ${nvidia_packages} /usr)
endif()

foreach(root IN LISTS nvidia_roots)
  if(NOT nvidia_folders)
    xp_find_nvidia_below(${root})
  endif()
endforeach()

if(NOT nvidia_folders AND NOT XPLAINER_CUDA AND NOT SKBUILD AND Python_EXECUTABLE)
  set(fetched ${PROJECT_BINARY_DIR}/fetched/nvidia)
  if(NOT EXISTS ${fetched}/nvidia)
    message(STATUS "Found no CUDA toolkit, so fetching NVIDIA's headers with pip")
    file(STRINGS tools/envs/cupti.txt pins REGEX "^nvidia-[a-z-]+==")
    execute_process(COMMAND ${Python_EXECUTABLE} -m pip install --quiet --no-deps --target ${fetched} ${pins})
  endif()
  xp_find_nvidia_below(${fetched})
endif()

if(NOT nvidia_folders)
  list(JOIN nvidia_headers ", " nvidia_headers)
  message(FATAL_ERROR "The build needs NVIDIA's headers for CUDA 12 or 13 (${nvidia_headers}), though no GPU. "
    "Name a CUDA toolkit with -DXPLAINER_CUDA=FOLDER, or run:\n"
    "  pip install nvidia-cuda-crt nvidia-cuda-cupti nvidia-cuda-runtime nvidia-nvml-dev nvidia-nvtx")
endif()

message(STATUS "NVIDIA's headers: ${nvidia_folders}")

# Until CUDA 13.0 at least, cupti_profiler_host.h includes C++'s <string> and uses nothing of it.
set(nvidia_stand_ins ${PROJECT_BINARY_DIR}/nvidia)
file(CONFIGURE OUTPUT ${nvidia_stand_ins}/string CONTENT "")
list(APPEND nvidia_folders ${nvidia_stand_ins})

add_library(deps::nvidia INTERFACE IMPORTED)
set_target_properties(deps::nvidia PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${nvidia_folders}")
