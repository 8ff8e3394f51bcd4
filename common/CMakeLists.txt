ksweep_library(ksweep_support
  SOURCES support/files.cpp support/hash.cpp support/pattern.cpp support/statistics.cpp
          support/text.cpp
  PRIVATE PkgConfig::re2 PkgConfig::xxhash Boost::headers)

# The model, the expressions and the launch plan: no MPI and no HDF5.
ksweep_library(ksweep_model
  SOURCES expr/expression.cpp expr/operations.cpp expr/syntax.cpp expr/value.cpp
          model/choices.cpp model/commands.cpp model/device_facts.cpp model/element_type.cpp
          model/family.cpp
          model/plan.cpp model/planner.cpp model/results.cpp model/run_options.cpp model/scope.cpp
          model/tolerance.cpp model/trial.cpp
  PUBLIC ksweep_support)

ksweep_library(ksweep_formats
  SOURCES formats/command_manifest.cpp formats/domain.cpp formats/instance_list.cpp
          formats/kernel_source.cpp formats/manifest.cpp
          formats/problem_list.cpp formats/rocmlir.cpp formats/rocmlir_attention.cpp
          formats/rocmlir_conv.cpp formats/rocmlir_flags.cpp formats/rocmlir_gemm.cpp
          formats/ck_profiler.cpp formats/convolution.cpp formats/logged_command.cpp
          formats/miopen.cpp
          formats/sweep_file.cpp formats/toml_item.cpp
  PUBLIC ksweep_model
  PRIVATE tomlplusplus::tomlplusplus)

ksweep_library(ksweep_process
  SOURCES process/channel.cpp process/child.cpp process/cores.cpp process/job_end.cpp
          process/spawn.cpp process/stop_signals.cpp
  PUBLIC ksweep_support)

ksweep_library(ksweep_transport
  SOURCES transport/transport.cpp
  PUBLIC ksweep_support
  PRIVATE MPI::MPI_CXX)

ksweep_library(ksweep_journal SOURCES journal/journal.cpp PUBLIC ksweep_model)

find_package(Threads REQUIRED)
ksweep_library(ksweep_store
  SOURCES store/hdf5_file.cpp store/output.cpp store/owner_lock.cpp
          store/result_reader.cpp store/result_writer.cpp
  PUBLIC ksweep_journal
  PRIVATE HDF5::HDF5 Threads::Threads)
