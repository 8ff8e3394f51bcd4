#pragma once

namespace ksweep::worker {

/// Takes a request as JSON, and gives an answer that stays valid until the next call.
using PythonHost = const char* (*)(const char*);

/// Set if the executor is a library in a Python process; see `programs/host_executor.py`.
PythonHost& python_host();

}  // namespace ksweep::worker
