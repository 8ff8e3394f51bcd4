ksweep_library(ksweep_support
  SOURCES support/cells.cpp support/clock.cpp support/files.cpp support/gzip.cpp
          support/hash.cpp support/pattern.cpp support/read_log.cpp support/redactor.cpp
          support/statistics.cpp support/text.cpp
  PRIVATE PkgConfig::re2 PkgConfig::xxhash Boost::headers ZLIB::ZLIB)

# The model, the expressions and the launch plan: no MPI and no HDF5.
ksweep_library(ksweep_model
  SOURCES expr/expression.cpp expr/operations.cpp expr/syntax.cpp expr/value.cpp
          model/choices.cpp model/commands.cpp model/device_facts.cpp model/element_type.cpp
          model/elements.cpp model/family.cpp model/header_files.cpp
          model/plan.cpp model/planner.cpp model/results.cpp model/run_options.cpp model/scope.cpp
          model/tensor_map.cpp model/tolerance.cpp model/tool_identity.cpp model/toolchain.cpp
          model/trial.cpp
  PUBLIC ksweep_support
  PRIVATE Boost::headers)

ksweep_library(ksweep_manifest
  SOURCES formats/command_manifest.cpp formats/domain.cpp formats/family_version.cpp
          formats/kernel_manifest.cpp
          formats/kernel_source.cpp formats/manifest.cpp formats/toml_item.cpp
  PUBLIC ksweep_model
  PRIVATE tomlplusplus::tomlplusplus Boost::headers)

ksweep_library(ksweep_json SOURCES formats/json.cpp PUBLIC ksweep_model nlohmann_json::nlohmann_json)

ksweep_library(ksweep_shelf SOURCES library/selector.cpp library/shelf.cpp PUBLIC ksweep_manifest PRIVATE ksweep_json)

ksweep_library(ksweep_launch SOURCES launch/kernel.cpp PUBLIC ksweep_model)
ksweep_library(ksweep_host_object SOURCES launch/host/shared_object.cpp PUBLIC ksweep_support ${CMAKE_DL_LIBS})
ksweep_library(ksweep_host_launch
  SOURCES launch/host/grid_runner.cpp launch/host/host_module.cpp
  PUBLIC ksweep_launch ksweep_host_object
  PRIVATE Boost::context)
foreach(name IN LISTS KSWEEP_GPU_RUNTIMES)
  ksweep_library(ksweep_${name}_launch SOURCES launch/gpu/gpu_module.cpp PUBLIC ksweep_launch ksweep_${name}_driver)
endforeach()

ksweep_library(ksweep_problems
  SOURCES formats/problem_list.cpp formats/rocmlir.cpp formats/rocmlir_attention.cpp
          formats/rocmlir_conv.cpp formats/rocmlir_flags.cpp formats/rocmlir_gemm.cpp
          formats/ck_profiler.cpp formats/convolution.cpp formats/logged_command.cpp
          formats/miopen.cpp
          formats/logs/blas_call.cpp formats/logs/blas_logs.cpp formats/logs/line_formats.cpp
          formats/logs/log_line.cpp formats/logs/own_lines.cpp formats/logs/problem_reader.cpp
          formats/logs/shape_table.cpp formats/logs/tally.cpp
          formats/logs/bench_yaml.cpp formats/logs/blas_fields.cpp formats/logs/blaslt_trace.cpp
          formats/logs/gemm_row.cpp formats/logs/table_columns.cpp formats/logs/yaml_document.cpp
  PUBLIC ksweep_manifest
  PRIVATE Boost::headers PkgConfig::yaml)

ksweep_library(ksweep_formats
  SOURCES formats/instance_list.cpp formats/sweep_file.cpp formats/tuning_sweeps.cpp
          formats/untuned_share.cpp
          formats/tuners/manifest_text.cpp formats/tuners/recorded.cpp formats/tuners/rocmlir_results.cpp
          formats/tuners/rocmlir_tables.cpp formats/tuners/t1_arguments.cpp
          formats/tuners/t1_draft.cpp formats/tuners/t1_file.cpp
          formats/tuners/t1_source.cpp formats/tuners/tuner_results.cpp
  PUBLIC ksweep_problems ksweep_json)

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
  SOURCES store/hdf5_file.cpp store/integrity.cpp store/outdated.cpp store/output.cpp store/owner_lock.cpp
          store/result_reader.cpp store/result_writer.cpp store/trial_table.cpp
  PUBLIC ksweep_journal
  PRIVATE ksweep_manifest HDF5::HDF5 Threads::Threads)
