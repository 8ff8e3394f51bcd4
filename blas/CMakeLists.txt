# The vendors' libraries are opened at run time, so only their headers are needed here.
ksweep_library(ksweep_blas SOURCES . PUBLIC ksweep_launch)

if(cuda IN_LIST KSWEEP_GPU_BACKENDS AND EXISTS ${CUDA_INCLUDE_DIR}/cublasLt.h
   AND EXISTS ${CUDA_INCLUDE_DIR}/crt/host_defines.h)
  add_library(ksweep_cublas_headers INTERFACE)
  target_compile_definitions(ksweep_cublas_headers INTERFACE KSWEEP_WITH_CUBLASLT)
  target_include_directories(ksweep_cublas_headers SYSTEM INTERFACE ${CUDA_INCLUDE_DIR})
  ksweep_sources(ksweep_blas cublas)
  target_link_libraries(ksweep_blas PRIVATE ksweep_cublas_headers)
endif()
