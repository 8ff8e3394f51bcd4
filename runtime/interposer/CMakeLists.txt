set(lib ${PROJECT_BINARY_DIR}/lib)

# It is loaded into every process of an application, so it needs no library but C's.
add_library(ksweep_preload MODULE preload/entry.cpp)
set(preloaded ksweep_preload)
if(TARGET ksweep_cublas_headers)
  foreach(major IN ITEMS 12 13)
    add_library(ksweep_preload_cublas${major} OBJECT preload/cublas/classic.cpp preload/cublas/matmul.cpp)
    target_compile_definitions(ksweep_preload_cublas${major} PRIVATE KSWEEP_CUBLAS_MAJOR=${major})
    target_link_libraries(ksweep_preload_cublas${major} PRIVATE ksweep_cublas_headers)
    target_sources(ksweep_preload PRIVATE $<TARGET_OBJECTS:ksweep_preload_cublas${major}>)
    list(APPEND preloaded ksweep_preload_cublas${major})
  endforeach()
endif()
if(TARGET ksweep_rocm_blas_headers)
  ksweep_sources(ksweep_preload preload/rocm)
  target_link_libraries(ksweep_preload PRIVATE ksweep_rocm_blas_headers)
endif()
foreach(target IN LISTS preloaded)
  target_link_libraries(${target} PRIVATE ksweep_options)
  target_compile_options(${target} PRIVATE -O2 -fno-exceptions -fvisibility=hidden -U_GLIBCXX_ASSERTIONS)
endforeach()
target_link_libraries(ksweep_preload PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
target_link_options(ksweep_preload PRIVATE LINKER:--as-needed LINKER:--no-undefined
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/preload/versions.map)
set_target_properties(ksweep_preload PROPERTIES LINKER_LANGUAGE C LIBRARY_OUTPUT_DIRECTORY ${lib})
install(TARGETS ksweep_preload LIBRARY DESTINATION lib)

add_library(ksweep_interposer_objects OBJECT)
ksweep_sources(ksweep_interposer_objects core)
target_link_libraries(ksweep_interposer_objects PRIVATE ksweep_blas ksweep_kernel_library)

foreach(name IN ITEMS host ${KSWEEP_GPU_RUNTIMES})
  set(target ksweep_interposer_${name})
  add_library(${target} MODULE
    $<TARGET_OBJECTS:ksweep_interposer_objects> $<TARGET_OBJECTS:ksweep_runtime_objects>
    $<TARGET_OBJECTS:ksweep_runtime_backend_${name}>
    backends/$<IF:$<STREQUAL:${name},host>,host,gpu>_device.cpp)
  target_link_libraries(${target} PRIVATE ksweep_blas ksweep_kernel_library ksweep_${name}_launch Threads::Threads)
  target_link_options(${target} PRIVATE LINKER:--as-needed LINKER:--no-undefined
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/core/exports.map)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${lib})
  install(TARGETS ${target} LIBRARY DESTINATION lib)
endforeach()
if(TARGET ksweep_interposer_cuda)
  # It may be linked against the toolkit's stub, but must load the driver's library.
  set_target_properties(ksweep_interposer_cuda PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
endif()
