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

# ROCm has these headers in one folder from 6.3 on. The folder's own HIP headers must be used with
# them, which may be newer than those of the hip back end.
set(KSWEEP_ROCM_BLAS_ROOT "" CACHE PATH "A prefix with the headers of rocBLAS, hipBLASLt and HIP")
find_path(ROCM_BLAS_INCLUDE_DIR hipblaslt/hipblaslt.h
          HINTS ${KSWEEP_ROCM_BLAS_ROOT} ENV ROCM_PATH ENV HIP_PATH /opt/rocm PATH_SUFFIXES include)
set(KSWEEP_HAS_ROCM_BLAS OFF CACHE INTERNAL "For the scripts to read")
if(KSWEEP_HIP AND EXISTS ${ROCM_BLAS_INCLUDE_DIR}/rocblas/rocblas.h
   AND EXISTS ${ROCM_BLAS_INCLUDE_DIR}/hipblas-common/hipblas-common.h)
  set(KSWEEP_HAS_ROCM_BLAS ON CACHE INTERNAL "For the scripts to read")
  add_library(ksweep_rocm_blas_headers INTERFACE)
  target_compile_definitions(ksweep_rocm_blas_headers INTERFACE
    KSWEEP_WITH_ROCM_BLAS __HIP_PLATFORM_AMD__ ROCBLAS_BETA_FEATURES_API ROCBLAS_NO_DEPRECATED_WARNINGS)
  target_include_directories(ksweep_rocm_blas_headers SYSTEM INTERFACE ${ROCM_BLAS_INCLUDE_DIR})
  ksweep_sources(ksweep_blas rocm)
  target_link_libraries(ksweep_blas PRIVATE ksweep_rocm_blas_headers)
elseif(hip IN_LIST KSWEEP_GPU_BACKENDS)
  message(STATUS "Without the headers of rocBLAS and hipBLASLt, neither is tuned or served")
endif()
