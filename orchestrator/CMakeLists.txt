ksweep_library(ksweep_orchestrator
  SOURCES dealer.cpp orchestrator.cpp outside_sweep.cpp progress.cpp redo.cpp resume.cpp run_info.cpp
          schedule/finals.cpp schedule/placement.cpp schedule/roster.cpp schedule/scheduler.cpp
          schedule/suspects.cpp
          search/grid.cpp search/hunt.cpp search/random.cpp search/search.cpp search/shrink.cpp
          search/model/catalogue.cpp search/model/experience.cpp search/model/model.cpp
          search/model/process.cpp search/simulation.cpp search/strategy.cpp
          space/census.cpp space/count.cpp space/dice.cpp space/instances.cpp space/reference_configs.cpp
          space/search_limit.cpp space/space.cpp space/test_set.cpp space/walk.cpp
  PUBLIC ksweep_formats ksweep_process ksweep_store
  PRIVATE Eigen3::Eigen)
