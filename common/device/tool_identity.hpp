#pragma once

// A command family's toolchain has a line for each variable and file that its manifest names, with
// a hash of what that holds. A resume compares the lines, and so can tell which one has changed.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace ksweep {

/// What the next run needs from a result file's earlier runs to describe its toolchain comparably.
struct ToolHistory {
  std::uint64_t salt = 0;
  /// The last run's toolchains, if they are in the first release's form, which gives only each
  /// program's size and date.
  std::vector<std::string> unhashed{};

  static auto fields(auto& s) { return std::tie(s.salt, s.unhashed); }
};

/// Precedes the lines, so that a toolchain without any differs from one of the first release.
inline constexpr std::string_view kHashesFollow = "; hashes follow";

/// The toolchain's lines for a file and for an environment variable. `salt` makes equal values hash
/// differently in different result files.
std::string file_line(std::string_view name, std::uint64_t hash);
std::string variable_line(std::string_view name, std::string_view value, std::uint64_t salt);

/// The salt of the toolchain's variables, if it has any.
std::optional<std::uint64_t> salt_of(std::string_view toolchain);

/// A clause for a message, which names a variable or file that is new, gone or changed.
std::optional<std::string> describe_tool_change(std::string_view before, std::string_view now);

}  // namespace ksweep
