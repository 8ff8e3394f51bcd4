# The runtime links the index and the selection, but not what builds a library from results.
ksweep_library(ksweep_kernel_library SOURCES . PUBLIC ksweep_manifest PRIVATE ksweep_json)
ksweep_library(ksweep_library_builder SOURCES build PUBLIC ksweep_analysis ksweep_kernel_library)
