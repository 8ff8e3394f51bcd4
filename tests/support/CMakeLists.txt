# Test programs spend their time in the processes that they start, so they are built for build speed.
ksweep_library(ksweep_test_support
  SOURCES families.cpp workspace.cpp
  PUBLIC ksweep_formats ksweep_store GTest::gtest)
target_compile_options(ksweep_test_support PUBLIC -O0)

ksweep_program(ksweep-stand-in-gpus tests/stand-in
  SOURCES stand_in_gpus.cpp
  LIBRARIES ksweep_executor_main ksweep_host_device)
set_target_properties(ksweep-stand-in-gpus PROPERTIES OUTPUT_NAME ksweep-host-executor)
