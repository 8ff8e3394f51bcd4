cmake_minimum_required(VERSION 3.25)
project(ksweep VERSION 0.2.0 LANGUAGES C CXX)

option(KSWEEP_TESTS "Build the tests" OFF)
option(KSWEEP_FUZZ "Build the fuzzers, with Clang" OFF)
option(KSWEEP_WERROR "Treat warnings as errors" OFF)
option(KSWEEP_UNITY "Compile the sources of each folder together" ON)
option(KSWEEP_HIP "Build the hip back end if HIP is found" ON)
option(KSWEEP_CUDA "Build the cuda back end if CUDA is found" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# The runtime is a shared library, made from the same parts as the programs.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-fno-semantic-interposition)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# Nothing on the host is hot enough for -O3 to repay its build time.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

if(KSWEEP_FUZZ)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS")
  add_compile_options(-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=fuzzer,address,undefined)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
include(cmake/Install.cmake)

# The build tree is laid out like an installation: bin, libexec/ksweep and share/ksweep.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/configs ${PROJECT_BINARY_DIR}/share/ksweep SYMBOLIC)

add_subdirectory(common)
add_subdirectory(results)
add_subdirectory(orchestrator)
add_subdirectory(rank_worker)
add_subdirectory(analysis)
add_subdirectory(interop)
add_subdirectory(kernel_library)
add_subdirectory(runtime)
add_subdirectory(engine)
add_subdirectory(cli)
add_subdirectory(python)

if(KSWEEP_TESTS OR KSWEEP_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
if(KSWEEP_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
