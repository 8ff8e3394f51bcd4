set(here ${CMAKE_CURRENT_LIST_DIR})
ksweep_library(ksweep_command SOURCES ${here} PUBLIC ksweep_model ksweep_process)
ksweep_program(ksweep-command-compiler libexec/ksweep
  SOURCES ${here}/programs/command_compiler.cpp
  LIBRARIES ksweep_compiler_main ksweep_command)
ksweep_program(ksweep-command-executor libexec/ksweep
  SOURCES ${here}/programs/command_executor.cpp
  LIBRARIES ksweep_command ksweep_executor)
