#pragma once

// The little in which AMD's and NVIDIA's run-time compilers differ. Each vendor has one file.

#include <string>
#include <vector>

#include "common/protocol/child_messages.hpp"
#include "common/support/files.hpp"
#include "rank_worker/backends/gpu/hiprtc_api.hpp"

namespace ksweep::worker::vendor {

/// Comes before every source.
std::string_view prelude();
/// Stand-ins for the runtime's headers.
std::vector<NamedText> headers();
std::vector<std::string> options(const std::string& arch);
/// Whether the compiler looks for headers in the folders of CPATH.
bool follows_cpath();
/// The libraries that decide what a build gives.
std::vector<Path> libraries();
/// Every kernel of a program that compiled, by symbol.
std::vector<KernelInfo> kernels(hiprtcProgram program, const std::string& code,
                                const std::string& log);

}  // namespace ksweep::worker::vendor

namespace ksweep::worker {

/// The file that a loaded library's symbol comes from.
Path library_of(const char* symbol);

/// One of the run-time compiler's outputs, by its pair of functions.
std::string output_of(hiprtcProgram program, hiprtcResult (*get_size)(hiprtcProgram, std::size_t*),
                      hiprtcResult (*get)(hiprtcProgram, char*));

}  // namespace ksweep::worker
