#pragma once

// A journal holds what one process has finished since the result file was last complete. Each
// entry goes out in one `write`, which survives the death of the process; `fdatasync` every few
// seconds bounds what the loss of a node can take.
//
// Appending to the HDF5 file itself was rejected: a kill can leave a dataset unreadable, and an
// open reader locks the writer out.
//
// A journal is the line "ksweep journal 2\n", then entries. An entry is its payload's length and
// XXH3 hash, as 8 little-endian bytes each, and the payload, which `tagged_entry.hpp` describes.
// Reading stops at the first entry that is cut short or fails its hash. Version 1 differs only in
// its first line and its payloads (`version1.cpp`); it is read but no longer written.

#include <functional>
#include <variant>

#include "common/device/toolchain.hpp"
#include "common/protocol/record.hpp"
#include "common/support/files.hpp"

namespace ksweep {

using JournalEntry = std::variant<RunInfo, Record, Retiming, TrialStarted, HeadersRead>;

class JournalWriter {
 public:
  /// Starts a new file.
  explicit JournalWriter(Path path);

  void append(const JournalEntry& entry);
  /// Makes what was appended durable, unless that was last done under `interval_s` ago.
  void sync(double interval_s);

 private:
  Path path_;
  Descriptor file_;
  double synced_at_s_;
  bool dirty_ = false;
};

/// Calls `take` for every whole entry of a known kind.
void read_journal(const Path& path, const std::function<void(JournalEntry)>& take);

}  // namespace ksweep
