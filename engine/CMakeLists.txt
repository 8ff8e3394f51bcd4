ksweep_library(ksweep_transport SOURCES transport PUBLIC ksweep_support PRIVATE MPI::MPI_CXX)
ksweep_library(ksweep_engine
  SOURCES .
  PUBLIC ksweep_interop ksweep_library_builder ksweep_orchestrator ksweep_transport ksweep_worker)
