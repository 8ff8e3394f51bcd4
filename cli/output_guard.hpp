#pragma once

#include <map>

#include "cli/file_kinds.hpp"
#include "common/support/read_log.hpp"

namespace ksweep::cli {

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
