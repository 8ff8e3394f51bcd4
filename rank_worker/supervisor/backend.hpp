#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "common/process/child.hpp"
#include "common/protocol/child_messages.hpp"

namespace ksweep::worker {

/// A back end is two programs, `ksweep-NAME-compiler` and `ksweep-NAME-executor`, looked for in
/// the folders of `KSWEEP_BACKEND_PATH` and then in `libexec/ksweep`. Throws if it is not there.
Path backend_program(const std::string& backend, std::string_view role);

/// Builds and runs command families, for the devices of any other back end.
inline constexpr const char* kCommandBackend = "command";

/// In order of preference.
std::span<const std::string_view> backend_names();

/// An executor that has listed its devices and has not opened one yet.
struct DetectedBackend {
  std::string backend;
  std::vector<DeviceFacts> devices{};
  std::string why_none{};
  std::unique_ptr<Child> executor{};
};

std::unique_ptr<Child> start_compiler(const std::string& backend);
std::unique_ptr<Child> start_executor(const std::string& backend, const std::string& arch);
DetectedBackend probe_backend(const std::string& backend, const std::string& arch);

/// The back end that was asked for, or else the first with a device. Throws if there is none.
/// `warnings` learns of a GPU that is there but cannot be used.
DetectedBackend choose_backend(const std::string& backend, const std::string& arch, bool build_only,
                               std::vector<std::string>& warnings);

/// Starts a child, again if it is killed from outside, and waits for its first message. Throws,
/// with what the child printed, if it ends or hangs.
std::string await_greeting(const std::function<Child&()>& start, const std::string& what);

}  // namespace ksweep::worker
