ksweep_program(ksweep-unit-tests tests
  SOURCES fixtures.cpp layering_test.cpp analysis/conditions_test.cpp
          analysis/set_cover_test.cpp
          common/expr_test.cpp common/formats_test.cpp common/owner_lock_test.cpp
          common/blas_logs_test.cpp common/problem_reader_test.cpp common/shape_table_test.cpp
          common/bench_yaml_test.cpp common/untuned_calls_test.cpp
          common/conv_lines_test.cpp common/library_test.cpp common/planner_test.cpp common/tensor_map_test.cpp
          common/integrity_test.cpp common/redactor_test.cpp
          common/process_test.cpp common/results_test.cpp common/store_test.cpp
          common/rocmlir_attention_test.cpp common/support_test.cpp
          common/manifest_keys_test.cpp common/t1_test.cpp common/tuner_results_test.cpp
          orchestrator/count_test.cpp
          orchestrator/dealer_test.cpp orchestrator/hunt_test.cpp orchestrator/model_test.cpp
          orchestrator/schedule_test.cpp orchestrator/search_test.cpp
          orchestrator/test_set_test.cpp rank_worker/transcript_test.cpp rank_worker/worker_test.cpp
  LIBRARIES ksweep_analysis ksweep_orchestrator ksweep_worker ksweep_measure ksweep_command
            GTest::gtest_main)
# The code under test is optimised; the tests themselves take longer to build than to run.
target_compile_options(ksweep-unit-tests PRIVATE -O0)
set_source_files_properties(layering_test.cpp
  PROPERTIES COMPILE_DEFINITIONS KSWEEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
gtest_discover_tests(ksweep-unit-tests DISCOVERY_TIMEOUT 60 PROPERTIES LABELS unit TIMEOUT 300)
