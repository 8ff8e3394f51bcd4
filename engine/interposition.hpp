#pragma once

// Sets an application up to run under the BLAS interposer, and collects the calls that it made.

#include <string>
#include <vector>

#include "common/support/files.hpp"

namespace ksweep::engine {

/// A list of calls that ksweep has written starts with this.
inline constexpr std::string_view kCallsHeading = "# ksweep: the calls of ";

struct Interposition {
  Path library{};  ///< The kernel library to serve from; empty for none.
  bool on_host = false, check = false;
  /// The folder in which each process lists its calls; empty for none. It should lie beside the
  /// output, where other machines can reach it too.
  Path calls{};

  /// The application's further variables, as `NAME=value`. An empty value stands for an unset one.
  [[nodiscard]] std::vector<std::string> variables() const;
};

/// Serves from a kernel library, or from a result file's, which is built once and then cached.
/// Throws, with one line that names the cause, if it has nothing to serve.
Interposition serving_from(const Path& file);

/// Adds up the equal lines of the processes' lists in this folder, with the most frequent first.
std::string merged_calls(const Path& folder);

/// The first line of a list of this command's calls.
std::string calls_heading(const std::vector<std::string>& command);

}  // namespace ksweep::engine
