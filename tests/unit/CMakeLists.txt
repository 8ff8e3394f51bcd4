ksweep_program(ksweep-unit-tests tests
  SOURCES . analysis common interop kernel_library orchestrator rank_worker results
  LIBRARIES ksweep_engine ksweep_executor ksweep_command GTest::gtest_main)
# The code under test is optimised; the tests themselves take longer to build than to run.
target_compile_options(ksweep-unit-tests PRIVATE -O0)
target_compile_definitions(ksweep-unit-tests PRIVATE KSWEEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
gtest_discover_tests(ksweep-unit-tests DISCOVERY_TIMEOUT 60 PROPERTIES LABELS unit TIMEOUT 300)
