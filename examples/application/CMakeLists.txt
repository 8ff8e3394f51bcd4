# cmake -S . -B build -DBACKEND=cuda -DCMAKE_PREFIX_PATH=<ksweep's prefix or build folder>
cmake_minimum_required(VERSION 3.25)
project(tuned_gemm LANGUAGES CXX)

set(BACKEND host CACHE STRING "hip, cuda or host")
find_package(ksweep REQUIRED)

add_executable(tuned_gemm tuned_gemm.cpp)
target_link_libraries(tuned_gemm PRIVATE ksweep::runtime_${BACKEND})
if(BACKEND STREQUAL cuda)
  find_package(CUDAToolkit REQUIRED)
  target_link_libraries(tuned_gemm PRIVATE CUDA::cudart)
  target_compile_definitions(tuned_gemm PRIVATE WITH_CUDA)
elseif(BACKEND STREQUAL hip)
  find_package(hip REQUIRED)
  target_link_libraries(tuned_gemm PRIVATE hip::host)
  target_compile_definitions(tuned_gemm PRIVATE WITH_HIP)
endif()
