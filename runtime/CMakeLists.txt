# One shared library for each back end. Only what ksweep/runtime.hpp declares is exported.
add_library(ksweep_runtime_objects OBJECT runtime.cpp)
target_include_directories(ksweep_runtime_objects PRIVATE include)
target_link_libraries(ksweep_runtime_objects PRIVATE ksweep_shelf ksweep_launch)

foreach(name IN ITEMS host ${KSWEEP_GPU_RUNTIMES})
  set(target ksweep_runtime_${name})
  add_library(${target} SHARED $<TARGET_OBJECTS:ksweep_runtime_objects>
    $<IF:$<STREQUAL:${name},host>,host_backend.cpp,gpu_backend.cpp>)
  add_library(ksweep::runtime_${name} ALIAS ${target})
  target_include_directories(${target} INTERFACE
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
  target_compile_features(${target} INTERFACE cxx_std_17)
  target_link_libraries(${target} PRIVATE ksweep_shelf ksweep_${name}_launch)
  target_link_options(${target} PRIVATE LINKER:--as-needed LINKER:--no-undefined
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${target} PROPERTIES EXPORT_NAME runtime_${name} SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  install(TARGETS ${target} EXPORT ksweep LIBRARY DESTINATION lib)
endforeach()

install(DIRECTORY include/ DESTINATION include
  DIRECTORY_PERMISSIONS ${CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS})
install(EXPORT ksweep NAMESPACE ksweep:: FILE ksweep-config.cmake DESTINATION lib/cmake/ksweep)
# The build tree serves find_package too.
export(EXPORT ksweep NAMESPACE ksweep:: FILE ${PROJECT_BINARY_DIR}/lib/cmake/ksweep/ksweep-config.cmake)
