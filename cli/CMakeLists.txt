ksweep_program(ksweep bin
  SOURCES analyze.cpp arguments.cpp compare.cpp devices.cpp export.cpp file_kinds.cpp
          import.cpp instances.cpp job.cpp
          library.cpp library_code.cpp library_verify.cpp local_worker.cpp main.cpp
          outcome.cpp output_guard.cpp problems.cpp
          rebuild.cpp replay.cpp report.cpp rerun.cpp run.cpp shortlist.cpp show.cpp
          shrink.cpp simulate.cpp study_options.cpp tune.cpp
  LIBRARIES ksweep_analysis ksweep_orchestrator ksweep_transport ksweep_worker Boost::program_options)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS KSWEEP_VERSION="${PROJECT_VERSION}")
