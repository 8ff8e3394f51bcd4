ksweep_library(ksweep_transport
  SOURCES transport/transport.cpp transport/forked_network.cpp
  PUBLIC ksweep_process)
if(KSWEEP_MPI)
  ksweep_sources(ksweep_transport transport/mpi_network.cpp)
  target_link_libraries(ksweep_transport PRIVATE MPI::MPI_CXX)
else()
  target_compile_definitions(ksweep_transport PRIVATE KSWEEP_WITHOUT_MPI)
endif()
ksweep_library(ksweep_engine
  SOURCES .
  PUBLIC ksweep_interop ksweep_library_builder ksweep_orchestrator ksweep_transport ksweep_worker)
