ksweep_program(ksweep bin SOURCES . LIBRARIES ksweep_engine Boost::program_options)
target_compile_definitions(ksweep PRIVATE KSWEEP_VERSION="${PROJECT_VERSION}")
