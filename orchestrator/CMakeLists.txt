ksweep_library(ksweep_orchestrator
  SOURCES . schedule search search/bayesian space
  PUBLIC ksweep_process ksweep_results
  PRIVATE ksweep_json Eigen3::Eigen)
