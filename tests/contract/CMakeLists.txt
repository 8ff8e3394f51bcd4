ksweep_program(ksweep-contract-tests tests
  SOURCES attention_test.cpp checking_test.cpp contract.cpp execution_test.cpp gemm_test.cpp
          conv_test.cpp schedules_test.cpp t1_test.cpp verdict_property_test.cpp verdicts_test.cpp
  LIBRARIES ksweep_test_support GTest::gtest_main)
target_compile_definitions(ksweep-contract-tests PRIVATE KSWEEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
gtest_discover_tests(ksweep-contract-tests
  NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60 PROPERTIES LABELS contract)
