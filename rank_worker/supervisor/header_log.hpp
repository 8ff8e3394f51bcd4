#pragma once

#include <map>
#include <span>

#include "common/device/toolchain.hpp"

namespace ksweep::worker {

/// The headers that a worker's toolchain lists so far.
class HeaderLog {
 public:
  /// Gives the toolchain's lines for the headers that are new. Throws if one is listed with another
  /// hash, since the worker's trials would then come from two versions.
  std::string add(const std::string& family, std::span<const Header> headers);
  /// Does the same with the hashes that these headers have now.
  std::string add_present(const std::string& family, std::span<const std::string> names);

 private:
  std::map<std::string, std::map<std::string, std::uint64_t>> hashes_;  ///< By family and name.
};

}  // namespace ksweep::worker
