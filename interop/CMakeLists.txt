ksweep_library(ksweep_interop
  SOURCES . blas composable_kernel kernel_tuner miopen problems pytorch rocmlir shape_tables
  PUBLIC ksweep_analysis
  PRIVATE ksweep_blas ksweep_process Boost::headers PkgConfig::yaml ZLIB::ZLIB)
