#pragma once

#include <algorithm>
#include <set>

#include "common/support/files.hpp"

namespace ksweep {

/// Records the files that this thread opens for reading while the object lives. A command learns
/// from it what its inputs were, however indirectly they were named.
class ReadLog {
 public:
  ReadLog() : outer_(std::exchange(newest, this)) {}
  ReadLog(const ReadLog&) = delete;
  ReadLog& operator=(const ReadLog&) = delete;
  ~ReadLog() { newest = outer_; }

  /// Adds the file to the thread's newest log, if it has one. `open_file` calls this.
  static void note(const Path& file) {
    if (newest != nullptr) newest->files_.insert(file);
  }

  /// Whether the file was read, under this name or any other.
  [[nodiscard]] bool holds(const Path& file) const {
    return std::ranges::any_of(files_, [&](const Path& read) {
      std::error_code gone;
      return std::filesystem::equivalent(read, file, gone);
    });
  }

 private:
  static inline thread_local ReadLog* newest = nullptr;
  ReadLog* outer_;
  std::set<Path> files_;
};

}  // namespace ksweep
