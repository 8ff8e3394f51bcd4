#pragma once

#include <string>

#include "common/protocol/child_messages.hpp"

namespace ksweep::worker {

// Each back end's compiler defines these two.

/// Identifies the compiler. Throws an Error if it is not installed.
std::string toolchain_identity();
/// If the source does not compile, the Binary has a status and a message.
Binary compile(const BuildRequest& request);

/// The result of a build that failed with this log.
Binary failed_build(std::string_view log);

// These add a line to a build error that says what may cure it.

/// For a macro that has replaced a name.
void hint_at_macros(const BuildRequest& request, std::string& message);
/// For what NVRTC and hiprtc cannot build.
void hint_at_toolkit(const BuildRequest& request, std::string& message);
/// For a clash with a function that C++20 has added, or a crash of an old Clang.
void hint_at_standard(std::string& message);
/// For what only a GPU's compiler can build.
void hint_at_gpu(const BuildRequest& request, std::string& message);

/// The text to append to the source, so that it fails to build if it overrides a trial's macro.
std::string macro_check(const BuildRequest& request);

/// The text to append to the source, so that `read_parameter_types` works.
std::string signature_probe(const BuildRequest& request);

/// Sets `parameter_types` of the binary's kernels, where the compiler can tell them.
void read_parameter_types(const std::vector<std::string>& entries, Binary& binary);

/// The text to append to the source of host functions, so that `FunctionModule` can call them.
/// `runtime` is `cuda`, `hip`, or empty on the host.
std::string function_exports(const BuildRequest& request, std::string_view runtime);
/// Describes the functions in a shared object that was built with `function_exports`.
Binary binary_of_functions(std::string code, const BuildRequest& request);

}  // namespace ksweep::worker
