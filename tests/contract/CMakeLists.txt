ksweep_program(ksweep-contract-tests tests
  SOURCES .
  LIBRARIES ksweep_test_support GTest::gtest_main)
target_compile_definitions(ksweep-contract-tests PRIVATE KSWEEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
gtest_discover_tests(ksweep-contract-tests
  NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60 PROPERTIES LABELS contract ${seeded})
