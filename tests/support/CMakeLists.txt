# Test programs spend their time in the processes that they start, so they are built for build speed.
ksweep_library(ksweep_test_support
  SOURCES families.cpp workspace.cpp
  PUBLIC ksweep_results GTest::gtest)
target_compile_options(ksweep_test_support PUBLIC -O0)

ksweep_program(ksweep-stand-in-gpus tests/stand-in
  SOURCES stand_in_gpus.cpp ${PROJECT_SOURCE_DIR}/rank_worker/backends/executor_main.cpp
  LIBRARIES ksweep_serve_trials ksweep_host_device)
set_target_properties(ksweep-stand-in-gpus PROPERTIES OUTPUT_NAME ksweep-host-executor)

add_library(ksweep-stand-in-sensors MODULE stand_in_sensors.cpp)
target_link_libraries(ksweep-stand-in-sensors PRIVATE ksweep_options)
set_target_properties(ksweep-stand-in-sensors PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand-in)

# The hip compiler once more, on a hiprtc that knows later targets than the system's does.
set(KSWEEP_NEW_HIPRTC "" CACHE FILEPATH "A second libhiprtc for the tests")
if(KSWEEP_NEW_HIPRTC AND hip IN_LIST KSWEEP_GPU_BACKENDS)
  set(sources ${PROJECT_SOURCE_DIR}/rank_worker/backends/gpu)
  ksweep_program(ksweep-new-hiprtc tests/new-hiprtc
    SOURCES ${sources}/gpu_compiler.cpp ${sources}/opened_files.cpp ${sources}/amd.cpp
    LIBRARIES ksweep_compiler_main ksweep_hip_headers nlohmann_json::nlohmann_json
              ${KSWEEP_NEW_HIPRTC} ${CMAKE_DL_LIBS})
  target_include_directories(ksweep-new-hiprtc SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
  # Its own C++ library and comgr lie beside it.
  cmake_path(GET KSWEEP_NEW_HIPRTC PARENT_PATH folder)
  set_target_properties(ksweep-new-hiprtc PROPERTIES
    OUTPUT_NAME ksweep-hip-compiler BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH ${folder})
  target_link_options(ksweep-new-hiprtc PRIVATE LINKER:--disable-new-dtags,--allow-shlib-undefined)
endif()

add_subdirectory(stand_in_blas)
