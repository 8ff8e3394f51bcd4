# The parts of benchmarks/scale. They are not installed.
add_executable(ksweep-stand_in-compiler stand_in/compiler.cpp)
target_link_libraries(ksweep-stand_in-compiler PRIVATE ksweep_compiler_main)
add_executable(ksweep-stand_in-executor stand_in/executor.cpp)
target_link_libraries(ksweep-stand_in-executor PRIVATE ksweep_model ksweep_process)
add_executable(simulate-scheduler simulate_scheduler.cpp)
target_link_libraries(simulate-scheduler PRIVATE ksweep_orchestrator)
add_executable(flood stand_in/flood.cpp)
target_link_libraries(flood PRIVATE ksweep_model ksweep_transport)
