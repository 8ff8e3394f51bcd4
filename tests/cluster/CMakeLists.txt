add_library(ksweep-stand-in-network MODULE stand_in_network.cpp)
target_link_libraries(ksweep-stand-in-network PRIVATE ksweep_options ${CMAKE_DL_LIBS})
set_target_properties(ksweep-stand-in-network PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand-in)

ksweep_program(ksweep-cluster-tests tests
  SOURCES cluster.cpp install_test.cpp loopback.cpp slurm_test.cpp
  LIBRARIES ksweep_test_support GTest::gtest_main)
add_dependencies(ksweep-cluster-tests ksweep ksweep-stand-in-gpus ksweep-stand-in-network)
target_compile_definitions(ksweep-cluster-tests PRIVATE
  KSWEEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}" KSWEEP_VERSION="${PROJECT_VERSION}"
  KSWEEP_CMAKE="${CMAKE_COMMAND}" KSWEEP_CPACK="${CMAKE_CPACK_COMMAND}")
gtest_discover_tests(ksweep-cluster-tests
  NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60 PROPERTIES LABELS cluster ${seeded})
