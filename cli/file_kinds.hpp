#pragma once

// The kinds of file that commands write, and how to tell an earlier output from any other file.

#include <functional>
#include <span>
#include <string>

#include "common/support/files.hpp"

namespace ksweep::cli {

struct FileKind {
  std::string name;  ///< For messages: "a report".
  /// Whether a file that starts with these bytes is of the kind.
  std::function<bool(std::string_view head)> matches;
};

/// The first bytes of a regular file, enough to tell its kind.
std::string head_of(const Path& file);

/// The pattern must match at the start of the file, and sees each line end as `\r`.
FileKind starting_with(std::string name, std::string_view pattern);
FileKind result_file_kind();
FileKind junit_kind();
FileKind report_kind();
/// The format is `png`, `svg` or `pdf`.
FileKind image_kind(const std::string& format);
/// A tool may list instances in any form, so `known` gives lines to compare a file with. They
/// must outlive the kind.
FileKind instance_list_kind(std::span<const std::string> known);

}  // namespace ksweep::cli
