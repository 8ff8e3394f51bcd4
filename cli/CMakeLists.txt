ksweep_program(ksweep bin
  SOURCES arguments.cpp devices.cpp instances.cpp main.cpp problems.cpp rebuild.cpp replay.cpp
          reports.cpp rerun.cpp run.cpp show.cpp shrink.cpp
  LIBRARIES ksweep_analysis ksweep_orchestrator ksweep_transport ksweep_worker
            Boost::program_options nlohmann_json::nlohmann_json)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS KSWEEP_VERSION="${PROJECT_VERSION}")
