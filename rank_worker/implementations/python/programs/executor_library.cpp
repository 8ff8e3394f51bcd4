// The entry of `ksweep-NAME-executor.so`, which `host_executor.py` loads.

#include "rank_worker/backends/serve_trials.hpp"
#include "rank_worker/implementations/python/executor/hosted_launcher.hpp"

extern "C" int ksweep_serve_trials(const char* arch, ksweep::worker::PythonHost host) {
  ksweep::worker::python_host() = host;
  return ksweep::worker::serve_trials(arch);
}
