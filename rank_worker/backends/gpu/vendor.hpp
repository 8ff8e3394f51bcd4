#pragma once

// Where AMD's and NVIDIA's run-time compilers differ. `amd.cpp` and `nvidia.cpp` define these.

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "common/protocol/child_messages.hpp"
#include "common/support/files.hpp"
#include "rank_worker/backends/gpu/hiprtc_api.hpp"

namespace ksweep::worker::vendor {

/// The text that comes before every source.
std::string_view prelude();
/// Stand-ins for the runtime's headers.
std::vector<NamedText> headers();
std::vector<std::string> options(const std::string& arch);
/// Whether the compiler looks for headers in the folders of CPATH.
bool follows_cpath();
/// The compiler's libraries, which identify the toolchain.
std::vector<Path> libraries();
/// Lists the kernels of a program that compiled, without their `name`.
std::vector<KernelInfo> kernels(hiprtcProgram program, const std::string& code,
                                const std::string& log);

}  // namespace ksweep::worker::vendor

namespace ksweep::worker {

/// The file that a loaded library's symbol comes from.
Path library_of(const char* symbol);

/// Reads one of the run-time compiler's outputs, given the functions for its size and its bytes.
std::string output_of(hiprtcProgram program, hiprtcResult (*get_size)(hiprtcProgram, std::size_t*),
                      hiprtcResult (*get)(hiprtcProgram, char*));

/// The paths that this process opens for reading, on any thread, while `action` runs.
std::set<std::string> files_opened_by(const std::function<void()>& action);

}  // namespace ksweep::worker
