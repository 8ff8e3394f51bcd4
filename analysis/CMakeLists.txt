ksweep_library(ksweep_analysis SOURCES message_groups.cpp summary.cpp winners.cpp PUBLIC ksweep_store)
