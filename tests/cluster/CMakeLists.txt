add_library(ksweep-stand-in-network MODULE stand_in_network.cpp)
target_link_libraries(ksweep-stand-in-network PRIVATE ksweep_options ${CMAKE_DL_LIBS})
set_target_properties(ksweep-stand-in-network PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand-in)

add_library(ksweep-stand-in-kfd MODULE stand_in_kfd.cpp)
target_link_libraries(ksweep-stand-in-kfd PRIVATE ksweep_options ${CMAKE_DL_LIBS})
set_target_properties(ksweep-stand-in-kfd PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand-in)
# The kernel's header includes this one, which Debian lacks, only for its integer types.
file(CONFIGURE OUTPUT include/drm/drm.h CONTENT "#include <linux/types.h>\n")
target_include_directories(ksweep-stand-in-kfd SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)

ksweep_program(ksweep-cluster-tests tests
  SOURCES cluster.cpp hip_runtime_test.cpp install_test.cpp loopback.cpp slurm_test.cpp
  LIBRARIES ksweep_test_support GTest::gtest_main)
add_dependencies(ksweep-cluster-tests ksweep ksweep-stand-in-gpus ksweep-stand-in-kfd ksweep-stand-in-network)
target_compile_definitions(ksweep-cluster-tests PRIVATE
  KSWEEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}" KSWEEP_VERSION="${PROJECT_VERSION}"
  KSWEEP_CMAKE="${CMAKE_COMMAND}" KSWEEP_CPACK="${CMAKE_CPACK_COMMAND}")
gtest_discover_tests(ksweep-cluster-tests
  NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60 PROPERTIES LABELS cluster ${seeded})
