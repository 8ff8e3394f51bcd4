ksweep_program(ksweep bin SOURCES . LIBRARIES ksweep_engine Boost::program_options)
target_compile_definitions(ksweep PRIVATE KSWEEP_VERSION="${PROJECT_VERSION}")

# Rank 0 makes and frees many small objects for each trial, and deals a third faster with mimalloc.
find_library(KSWEEP_MIMALLOC mimalloc)
if(KSWEEP_MIMALLOC)
  target_link_libraries(ksweep PRIVATE ${KSWEEP_MIMALLOC})
endif()
