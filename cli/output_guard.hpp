#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>

#include "common/support/files.hpp"
#include "common/support/read_log.hpp"

namespace ksweep::cli {

/// A kind of file that commands write, and how to tell an earlier output from any other file.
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
FileKind call_list_kind();
/// The format is `png`, `svg` or `pdf`.
FileKind image_kind(const std::string& format);
/// A tool may list instances in any form, so `known` gives lines to compare a file with. They
/// must outlive the kind.
FileKind instance_list_kind(std::span<const std::string> known);

/// Keeps a command's outputs from replacing anything but an earlier output of the same kind. The
/// files that are read while the guard lives are the command's inputs. So make it first, and check
/// each output once the inputs are read, before any long work.
class OutputGuard {
 public:
  /// Throws unless the file can be written without loss. The check leaves no file behind.
  void check(const Path& file, const FileKind& kind) const;
  /// The same for a folder of outputs, which need not exist yet.
  static void check_folder(const Path& folder);
  /// The same for a result file that is to be made or resumed. No other output may then be that
  /// file.
  void check_result_file(const Path& file);

  /// Checks the file, and writes it.
  void write(const Path& file, const FileKind& kind, std::string_view bytes) const;

 private:
  void refuse_input(const Path& file) const;

  ReadLog inputs_;
  Path result_file_;
};

/// Whether it is a pipe, a terminal, /dev/null or a descriptor, so that a write replaces nothing.
bool is_stream(const Path& file);

/// Writes each file under a temporary name, and replaces none until all are written.
void replace_files(const std::map<Path, std::string>& files);

}  // namespace ksweep::cli
