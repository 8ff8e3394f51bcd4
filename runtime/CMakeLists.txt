# One shared library for each back end. Only what ksweep/runtime.hpp declares is exported.
add_library(ksweep_runtime_objects OBJECT runtime.cpp)
target_include_directories(ksweep_runtime_objects PRIVATE include)
target_link_libraries(ksweep_runtime_objects PRIVATE ksweep_kernel_library ksweep_launch)

foreach(name IN ITEMS host ${KSWEEP_GPU_RUNTIMES})
  set(target ksweep_runtime_${name})
  add_library(ksweep_runtime_backend_${name} OBJECT $<IF:$<STREQUAL:${name},host>,host,gpu>_backend.cpp)
  target_link_libraries(ksweep_runtime_backend_${name} PRIVATE ksweep_kernel_library ksweep_${name}_launch)
  add_library(${target} SHARED $<TARGET_OBJECTS:ksweep_runtime_objects>
    $<TARGET_OBJECTS:ksweep_runtime_backend_${name}>)
  add_library(ksweep::runtime_${name} ALIAS ${target})
  target_include_directories(${target} INTERFACE
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
  target_compile_features(${target} INTERFACE cxx_std_17)
  target_link_libraries(${target} PRIVATE ksweep_kernel_library ksweep_${name}_launch)
  target_link_options(${target} PRIVATE LINKER:--as-needed LINKER:--no-undefined
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${target} PROPERTIES EXPORT_NAME runtime_${name} SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  install(TARGETS ${target} EXPORT ksweep LIBRARY DESTINATION lib)
endforeach()

if(TARGET ksweep_runtime_cuda)
  # An application can then be linked where there is no driver.
  target_link_options(ksweep_runtime_cuda INTERFACE LINKER:--allow-shlib-undefined)
endif()

add_subdirectory(interposer)

install(DIRECTORY include/ DESTINATION include
  DIRECTORY_PERMISSIONS ${CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS})
install(EXPORT ksweep NAMESPACE ksweep:: FILE ksweep-config.cmake DESTINATION lib/cmake/ksweep)
# The build tree serves find_package too.
export(EXPORT ksweep NAMESPACE ksweep:: FILE ${PROJECT_BINARY_DIR}/lib/cmake/ksweep/ksweep-config.cmake)
include(CMakePackageConfigHelpers)
set(version_file ${PROJECT_BINARY_DIR}/lib/cmake/ksweep/ksweep-config-version.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY AnyNewerVersion)
install(FILES ${version_file} DESTINATION lib/cmake/ksweep)

# The example application, as examples/tuned_gemm_NAME. Users build it by its own CMakeLists.txt.
function(ksweep_example name definition)
  ksweep_program(tuned_gemm_${name} examples
    SOURCES ${PROJECT_SOURCE_DIR}/examples/application/tuned_gemm.cpp
    LIBRARIES ksweep::runtime_${name} ${ARGN})
  target_compile_definitions(tuned_gemm_${name} PRIVATE ${definition})
  set_target_properties(tuned_gemm_${name} PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
endfunction()
ksweep_example(host WITH_HOST)
if(hip IN_LIST KSWEEP_GPU_RUNTIMES)
  ksweep_example(hip WITH_HIP ksweep_hip_driver)
endif()
if(cuda IN_LIST KSWEEP_GPU_RUNTIMES AND EXISTS ${CUDA_INCLUDE_DIR}/crt/host_defines.h)
  cmake_path(GET CUDA_RTC_LIBRARY PARENT_PATH folder)
  find_library(CUDA_RUNTIME_LIBRARY cudart_static HINTS ${folder})
  if(CUDA_RUNTIME_LIBRARY)
    ksweep_example(cuda WITH_CUDA ksweep_cuda_headers ${CUDA_RUNTIME_LIBRARY} ${CMAKE_DL_LIBS} pthread rt)
  endif()
endif()
