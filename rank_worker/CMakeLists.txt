ksweep_library(ksweep_worker SOURCES supervisor PUBLIC ksweep_journal ksweep_manifest ksweep_process)
target_compile_definitions(ksweep_worker PRIVATE KSWEEP_VERSION="${PROJECT_VERSION}")
ksweep_embed(ksweep_worker ${PROJECT_SOURCE_DIR}/configs/kernels/include/ksweep/types.h)
ksweep_embed(ksweep_worker executor/check_arguments.hpp)
foreach(file checks elements inputs timing)
  ksweep_embed(ksweep_worker executor/${file}.hip)
endforeach()

ksweep_library(ksweep_executor SOURCES executor PUBLIC ksweep_launch)

# A back end is a compiler and an executor: one of these, and the back end's own sources.
ksweep_library(ksweep_compiler_main
  SOURCES backends/compiler_main.cpp backends/parameter_types.cpp
  PUBLIC ksweep_model ksweep_process)
ksweep_library(ksweep_executor_main SOURCES backends/executor_main.cpp PUBLIC ksweep_executor ksweep_process)

ksweep_program(ksweep-host-compiler libexec/ksweep
  SOURCES backends/host/host_compiler.cpp
  LIBRARIES ksweep_compiler_main ksweep_host_launch ksweep_manifest)
ksweep_embed(ksweep-host-compiler ${PROJECT_SOURCE_DIR}/common/launch/host/context.hpp)
ksweep_embed(ksweep-host-compiler backends/host/prelude.h)
ksweep_embed(ksweep-host-compiler backends/host/amd_matrix.h)
ksweep_library(ksweep_host_device SOURCES backends/host/host_device.cpp PUBLIC ksweep_host_launch)
ksweep_program(ksweep-host-executor libexec/ksweep
  SOURCES backends/host/host_executor.cpp
  LIBRARIES ksweep_executor_main ksweep_host_device)

ksweep_library(ksweep_command SOURCES implementations/command PUBLIC ksweep_model ksweep_process)
ksweep_program(ksweep-command-compiler libexec/ksweep
  SOURCES backends/command/command_compiler.cpp
  LIBRARIES ksweep_compiler_main ksweep_command)
ksweep_program(ksweep-command-executor libexec/ksweep
  SOURCES backends/command/command_executor.cpp
  LIBRARIES ksweep_command ksweep_executor)

# Without a runtime library there is no executor.
function(ksweep_gpu_backend name vendor rtc)
  ksweep_program(ksweep-${name}-compiler libexec/ksweep
    SOURCES backends/gpu/gpu_compiler.cpp backends/gpu/opened_files.cpp backends/gpu/${vendor}.cpp
    LIBRARIES ksweep_compiler_main ksweep_${name}_headers nlohmann_json::nlohmann_json ${rtc} ${CMAKE_DL_LIBS})
  if(name IN_LIST KSWEEP_GPU_RUNTIMES)
    ksweep_program(ksweep-${name}-executor libexec/ksweep
      SOURCES backends/gpu/gpu_device.cpp
      LIBRARIES ksweep_executor_main ksweep_${name}_launch ${CMAKE_DL_LIBS})
  endif()
endfunction()

if(hip IN_LIST KSWEEP_GPU_BACKENDS)
  ksweep_gpu_backend(hip amd ${HIP_RTC_LIBRARY})
endif()
if(cuda IN_LIST KSWEEP_GPU_BACKENDS)
  ksweep_gpu_backend(cuda nvidia ${CUDA_RTC_LIBRARY})
  # NVRTC opens libnvrtc-builtins by name. An RPATH applies to that search; a RUNPATH does not.
  target_link_options(ksweep-cuda-compiler PRIVATE LINKER:--disable-new-dtags)
endif()
if(TARGET ksweep-cuda-executor)
  # It may be linked against the toolkit's stub, but must load the driver's library.
  set_target_properties(ksweep-cuda-executor PROPERTIES SKIP_BUILD_RPATH ON)
  if(EXISTS ${CUDA_INCLUDE_DIR}/cublasLt.h AND EXISTS ${CUDA_INCLUDE_DIR}/crt/host_defines.h)
    # cuBLASLt is opened by name, and lies beside NVRTC.
    cmake_path(GET CUDA_RTC_LIBRARY PARENT_PATH folder)
    set_target_properties(ksweep-cuda-executor PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
    set_property(TARGET ksweep-cuda-executor APPEND PROPERTY INSTALL_RPATH ${folder})
    ksweep_sources(ksweep-cuda-executor backends/gpu/cublaslt.cpp)
    target_compile_definitions(ksweep-cuda-executor PRIVATE KSWEEP_WITH_CUBLASLT)
  endif()
endif()
