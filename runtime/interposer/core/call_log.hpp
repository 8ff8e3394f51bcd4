#pragma once

#include <mutex>
#include <set>
#include <unordered_map>

#include "common/support/files.hpp"
#include "runtime/interposer/core/support.hpp"

namespace ksweep::interposer {

/// Counts a process's calls into a file of its own, as lines that `tune` reads. Each line starts
/// with a number of calls, and equal lines add up.
///
/// A process may be killed, or leave without its exit handlers. So a call is written when it is
/// first seen, and again whenever its count has grown by a sixteenth.
class CallLog {
 public:
  explicit CallLog(const Path& folder);

  /// `remark` says what became of the call, or is empty.
  void count(const Call& call, std::string_view why_no_problem, std::string_view remark);
  /// Writes all the counts. Later calls are written at once.
  void finish();

 private:
  struct Counter {
    std::string algorithm, remark, line;
    std::uint64_t written = 0, unwritten = 0;
  };

  void write(Counter& counter);

  std::mutex mutex_;
  Path path_;
  std::unordered_multimap<blas::Gemm, Counter, GemmHash> counters_;
  std::set<const void*> libraries_;
  bool finished_ = false;
};

}  // namespace ksweep::interposer
