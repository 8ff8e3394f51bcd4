# Workers write journals, and need no HDF5.
ksweep_library(ksweep_journal SOURCES journal PUBLIC ksweep_model PRIVATE ksweep_msgpack)
ksweep_library(ksweep_results
  SOURCES . hdf5
  PUBLIC ksweep_journal ksweep_json ksweep_manifest
  PRIVATE HDF5::HDF5 Threads::Threads)
