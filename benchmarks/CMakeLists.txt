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
