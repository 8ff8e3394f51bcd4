ksweep_library(ksweep_support
  SOURCES support
  PRIVATE PkgConfig::re2 PkgConfig::xxhash Boost::headers)
ksweep_library(ksweep_process SOURCES process PUBLIC ksweep_support)
ksweep_library(ksweep_model SOURCES device expr family plan protocol PUBLIC ksweep_support PRIVATE Boost::headers)
ksweep_library(ksweep_manifest
  SOURCES manifest sweep
  PUBLIC ksweep_model
  PRIVATE tomlplusplus::tomlplusplus Boost::headers)
ksweep_library(ksweep_json SOURCES json PUBLIC ksweep_model nlohmann_json::nlohmann_json)

ksweep_library(ksweep_launch SOURCES launch PUBLIC ksweep_model ${CMAKE_DL_LIBS})
ksweep_library(ksweep_host_launch SOURCES launch/host PUBLIC ksweep_launch PRIVATE Boost::context)
foreach(name IN LISTS KSWEEP_GPU_RUNTIMES)
  ksweep_library(ksweep_${name}_launch SOURCES launch/gpu PUBLIC ksweep_launch ksweep_${name}_driver)
endforeach()
