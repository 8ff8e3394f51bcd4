ksweep_program(ksweep-system-tests tests
  SOURCES amd_layouts_test.cpp matrix_cores_test.cpp
          attention_reference_test.cpp build_test.cpp command_family_test.cpp commands_test.cpp
          command_inputs_test.cpp outputs_test.cpp refusals_test.cpp vast_space_test.cpp
          problems_test.cpp reader_cases_test.cpp
          conv_reference_test.cpp conv_test.cpp devices_test.cpp formats_test.cpp
          gemm_reference_test.cpp hunt_test.cpp instances_test.cpp kill_test.cpp plain_kernels.cpp
          process_tree.cpp ready_tools_test.cpp resume_test.cpp run_test.cpp system.cpp
          analysis_fixture.cpp analyze_test.cpp compare_test.cpp report_test.cpp
          rocmlir_files_test.cpp
          tuner_formats_test.cpp
  LIBRARIES ksweep_test_support nlohmann_json::nlohmann_json GTest::gtest_main ${CMAKE_DL_LIBS})
target_compile_definitions(ksweep-system-tests PRIVATE KSWEEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
gtest_discover_tests(ksweep-system-tests
  NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60 PROPERTIES LABELS system)

target_sources(ksweep-system-tests PRIVATE headers_test.cpp library_test.cpp stale_test.cpp tune_test.cpp)
target_link_libraries(ksweep-system-tests PRIVATE ksweep::runtime_host)
add_dependencies(ksweep-system-tests tuned_gemm_host)
