# The parts of benchmarks/scale. They are not installed.
add_executable(ksweep-stand_in-compiler stand_in/compiler.cpp)
target_link_libraries(ksweep-stand_in-compiler PRIVATE ksweep_compiler_main)
add_executable(ksweep-stand_in-executor stand_in/executor.cpp)
target_link_libraries(ksweep-stand_in-executor PRIVATE ksweep_model ksweep_process)
add_executable(simulate-scheduler simulate_scheduler.cpp)
target_link_libraries(simulate-scheduler PRIVATE ksweep_orchestrator)
add_executable(flood stand_in/flood.cpp)
target_link_libraries(flood PRIVATE ksweep_model ksweep_transport)

# A part of benchmarks/tune_logs.
foreach(name IN ITEMS host ${KSWEEP_GPU_RUNTIMES})
  ksweep_program(lookup_time_${name} examples SOURCES lookup_time.cpp LIBRARIES ksweep::runtime_${name})
  set_target_properties(lookup_time_${name} PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
endforeach()

# The scale benchmarks need the stand-in to understand what the worker sends.
add_test(NAME StandInBackend COMMAND sh -ec "rm -f stand_in.h5
  '$<TARGET_FILE:ksweep>' run gemm --backend stand_in --trials 50 --binary-cache-size 0 -o stand_in.h5")
set_tests_properties(StandInBackend PROPERTIES ENVIRONMENT
  "KSWEEP_BACKEND_PATH=${CMAKE_CURRENT_BINARY_DIR};STAND_IN_TRIAL_MS=0;STAND_IN_SAMPLES=3")
