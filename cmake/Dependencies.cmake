set(MPI_CXX_SKIP_MPICXX ON)
set(HDF5_PREFER_PARALLEL OFF)
if(KSWEEP_MPI)
  find_package(MPI REQUIRED COMPONENTS CXX)
endif()
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context program_options)
find_package(fmt 9 REQUIRED)
find_package(tomlplusplus 3 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash>=0.8)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)

# msgpack-cxx is only headers, and the name of its CMake package differs from release to release.
find_path(MSGPACK_INCLUDE_DIR msgpack.hpp REQUIRED)
add_library(ksweep_msgpack INTERFACE)
target_include_directories(ksweep_msgpack SYSTEM INTERFACE ${MSGPACK_INCLUDE_DIR})
target_compile_definitions(ksweep_msgpack INTERFACE MSGPACK_NO_BOOST)

# HIP and CUDA are found by their files. Their own CMake packages want a device compiler, and
# ksweep compiles every kernel at run time.
set(KSWEEP_GPU_BACKENDS "")
if(KSWEEP_HIP)
  set(hints ENV ROCM_PATH ENV HIP_PATH /opt/rocm)
  find_path(HIP_INCLUDE_DIR hip/hiprtc.h HINTS ${hints} PATH_SUFFIXES include)
  find_library(HIP_RUNTIME_LIBRARY amdhip64 HINTS ${hints} PATH_SUFFIXES lib lib64)
  # Before ROCm 5.3, hiprtc is part of the runtime library.
  find_library(HIP_RTC_LIBRARY NAMES hiprtc amdhip64 HINTS ${hints} PATH_SUFFIXES lib lib64)
  if(HIP_INCLUDE_DIR AND HIP_RUNTIME_LIBRARY AND HIP_RTC_LIBRARY)
    list(APPEND KSWEEP_GPU_BACKENDS hip)
  endif()
endif()

# NVRTC alone is enough for --build-only; running kernels also takes the driver's library or its
# stub. NVIDIA's wheels and some drivers have their libraries only under versioned names.
set(KSWEEP_CUDA_ROOT "" CACHE PATH "A CUDA toolkit, or the nvidia/cu13 folder of NVIDIA's wheels")
if(KSWEEP_CUDA)
  set(hints ${KSWEEP_CUDA_ROOT} ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda)
  find_path(CUDA_INCLUDE_DIR nvrtc.h HINTS ${hints} PATH_SUFFIXES include)
  find_library(CUDA_RTC_LIBRARY NAMES nvrtc libnvrtc.so.13 NAMES_PER_DIR
               HINTS ${hints} PATH_SUFFIXES lib64 lib)
  find_library(CUDA_DRIVER_LIBRARY NAMES cuda libcuda.so.1
               HINTS ${hints} PATH_SUFFIXES lib64/stubs lib/stubs stubs)
  if(CUDA_INCLUDE_DIR AND CUDA_RTC_LIBRARY)
    list(APPEND KSWEEP_GPU_BACKENDS cuda)
    if(NOT CUDA_DRIVER_LIBRARY)
      message(STATUS "There is no CUDA driver library: the cuda back end will only compile")
    endif()
  endif()
endif()

# For each back end, ksweep_NAME_headers; and where it can run kernels, ksweep_NAME_driver.
set(KSWEEP_GPU_RUNTIMES "")
function(ksweep_gpu_api name definition include_dir driver)
  if(NOT name IN_LIST KSWEEP_GPU_BACKENDS)
    return()
  endif()
  add_library(ksweep_${name}_headers INTERFACE)
  target_compile_definitions(ksweep_${name}_headers INTERFACE ${definition})
  target_include_directories(ksweep_${name}_headers SYSTEM INTERFACE ${include_dir})
  if(driver)
    add_library(ksweep_${name}_driver INTERFACE)
    target_link_libraries(ksweep_${name}_driver INTERFACE ksweep_${name}_headers ${driver})
    set(KSWEEP_GPU_RUNTIMES ${KSWEEP_GPU_RUNTIMES} ${name} PARENT_SCOPE)
  endif()
endfunction()
ksweep_gpu_api(hip __HIP_PLATFORM_AMD__ "${HIP_INCLUDE_DIR}" "${HIP_RUNTIME_LIBRARY}")
ksweep_gpu_api(cuda KSWEEP_ON_CUDA "${CUDA_INCLUDE_DIR}" "${CUDA_DRIVER_LIBRARY}")

# Cached for the scripts to read.
set(KSWEEP_GPU_BACKENDS "${KSWEEP_GPU_BACKENDS}" CACHE INTERNAL "The GPU back ends that were found")
list(JOIN KSWEEP_GPU_BACKENDS " " names)
message(STATUS "ksweep back ends: host ${names}")
