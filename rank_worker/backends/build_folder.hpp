#pragma once

// What the builds of all compilers do on disk.

#include <span>

#include "common/device/header_files.hpp"
#include "common/protocol/child_messages.hpp"

namespace ksweep::worker {

/// Writes the request's files and the stand-ins for system headers, and gives the options with
/// which a compiler finds them. Their paths are the same in all builds of this process, as
/// precompiled headers require.
std::vector<std::string> write_sources(const BuildRequest& request,
                                       std::span<const NamedText> stand_ins);

/// Identifies the files that a build has read, other than ksweep's own temporary ones.
std::vector<Header> headers_read(const BuildRequest& request, BuildReads reads);

/// One build by a compiler that is a program of its own, in a temporary folder.
class DriverBuild {
 public:
  explicit DriverBuild(const BuildRequest& request) : request_(&request) {}

  [[nodiscard]] Path path(std::string_view name) const { return folder_.path() / name; }

  /// Runs the compiler with the request's options added. False if it fails.
  bool run(std::vector<std::string> command);
  /// The same for the step that reads the source, which must also list its headers.
  bool run_on_source(std::vector<std::string> command);

  [[nodiscard]] const std::string& log() const { return log_; }
  /// Adds the headers that were read to the result.
  [[nodiscard]] Binary finish(Binary binary) const;

 private:
  const BuildRequest* request_;
  TemporaryFolder folder_;
  std::filesystem::file_time_type started_ = std::filesystem::file_time_type::clock::now();
  std::string log_;
};

}  // namespace ksweep::worker
