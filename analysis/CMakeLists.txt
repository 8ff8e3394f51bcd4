ksweep_library(ksweep_analysis
  SOURCES conditions.cpp coverage.cpp junit.cpp message_groups.cpp summary.cpp winners.cpp
  PUBLIC ksweep_formats ksweep_store
  PRIVATE Boost::headers)
