#pragma once

#include <optional>

#include "common/protocol/child_messages.hpp"
#include "common/support/files.hpp"

namespace ksweep::worker {

/// Where ksweep keeps what it can make again.
Path default_cache_folder();

/// Binaries on disk, shared by ranks and jobs without a lock: an entry is written under another
/// name and renamed, and carries a checksum. A cache that cannot be read or written only costs
/// builds. Past its bound, the least recently used entries are removed.
class BinaryCache {
 public:
  /// An empty `folder` means the default one. A bound of 0 turns the cache off.
  BinaryCache(const std::string& folder, std::uint64_t bound_bytes);

  [[nodiscard]] std::optional<Binary> find(BinaryKey key) const;
  void store(BinaryKey key, const Binary& binary);
  /// Enforces the bound, if anything was stored since the last time.
  void trim();

  /// Why nothing can be stored; empty if all is well.
  [[nodiscard]] const std::string& warning() const { return warning_; }

 private:
  [[nodiscard]] Path path_of(BinaryKey key) const;

  Path folder_;
  std::uint64_t bound_bytes_;
  std::uint64_t added_bytes_ = 0;
  std::string warning_;
};

}  // namespace ksweep::worker
