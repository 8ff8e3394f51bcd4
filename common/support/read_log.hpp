#pragma once

#include <set>

#include "common/support/files.hpp"

namespace ksweep {

/// Records the files that this thread opens for reading while the object lives. A command learns
/// from it what its inputs were, however indirectly they were named.
class ReadLog {
 public:
  ReadLog();
  ReadLog(const ReadLog&) = delete;
  ReadLog& operator=(const ReadLog&) = delete;
  ~ReadLog();

  /// Adds the file to the thread's newest log, if it has one. `open_file` calls this.
  static void note(const Path& file);

  /// Whether the file was read, under this name or any other.
  [[nodiscard]] bool holds(const Path& file) const;

 private:
  ReadLog* outer_;
  std::set<Path> files_;
};

}  // namespace ksweep
