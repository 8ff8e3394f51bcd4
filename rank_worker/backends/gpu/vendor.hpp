#pragma once

// Where AMD's and NVIDIA's compilers differ. `amd.cpp` and `nvidia.cpp` define these.

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/protocol/child_messages.hpp"
#include "common/support/files.hpp"
#include "rank_worker/backends/build_folder.hpp"
#include "rank_worker/backends/gpu/hiprtc_api.hpp"

namespace ksweep::worker {

/// What a GPU compiler has made.
struct CodeObject {
  std::string code;
  std::vector<KernelInfo> kernels;  ///< All of them, without their `name`.
  /// The symbols of the entries that are expressions, by their index among the request's.
  std::map<std::size_t, std::string> symbols{};
};

/// Gives the entries that are expressions a variable `ksweep_entry_INDEX` each, which holds the
/// kernel's address. That instantiates the kernel, and the compiler's output then names it.
std::string address_variables(const BuildRequest& request);

/// The file that a loaded library's symbol comes from.
Path library_of(const char* symbol);

/// Reads one of the run-time compiler's outputs, given the functions for its size and its bytes.
std::string output_of(hiprtcProgram program, hiprtcResult (*get_size)(hiprtcProgram, std::size_t*),
                      hiprtcResult (*get)(hiprtcProgram, char*));

/// The paths that this process opens for reading, on any thread, while `action` runs.
std::set<std::string> files_opened_by(const std::function<void()>& action);

}  // namespace ksweep::worker

namespace ksweep::worker::vendor {

/// `cuda` or `hip`, with which the names of the runtime's functions start.
std::string_view runtime();
/// The text that comes before every source.
std::string_view prelude(bool toolkit);
/// Stand-ins for the headers that the compiler lacks.
std::vector<NamedText> headers(bool toolkit);

// The run-time compiler.

std::vector<std::string> options(const std::string& arch);
/// Whether the compiler looks for headers in the folders of CPATH.
bool follows_cpath();
/// Whether it can keep the headers at the start of a source in a precompiled form.
bool can_precompile();
/// The compiler's libraries, which identify the toolchain.
std::vector<Path> libraries();
/// The text to append to a source for its entries that are expressions.
std::string instantiations(const BuildRequest& request);
/// Tells the compiler of those entries.
void name_entries(hiprtcProgram program, const BuildRequest& request);
CodeObject read_program(hiprtcProgram program, const BuildRequest& request, const std::string& log);

// The toolkit's compiler.

/// The options of every build.
std::vector<std::string> toolkit_options(const std::string& arch);
/// Those that make a shared object, which leaves out all that its exports do not need.
std::vector<std::string> shared_object_options();
/// Compiles the device code of `source` with `command`. Gives nothing if that fails.
std::optional<CodeObject> build_device_code(DriverBuild& build, std::vector<std::string> command,
                                            const Path& source);

}  // namespace ksweep::worker::vendor
