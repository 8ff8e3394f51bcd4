ksweep_program(ksweep-system-tests tests
  SOURCES .
  LIBRARIES ksweep_test_support ksweep_engine ksweep::runtime_host nlohmann_json::nlohmann_json GTest::gtest_main ${CMAKE_DL_LIBS})
target_compile_definitions(ksweep-system-tests PRIVATE KSWEEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
gtest_discover_tests(ksweep-system-tests
  NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60 PROPERTIES LABELS system ${seeded})
add_dependencies(ksweep-system-tests tuned_gemm_host ksweep-stand-in-sensors)
