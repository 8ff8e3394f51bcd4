#pragma once

#include <map>
#include <span>

#include "common/device/toolchain.hpp"

namespace ksweep::worker {

/// The headers that a worker's toolchain lists so far.
class HeaderLog {
 public:
  /// The toolchain's lines for those that are new. Throws if one is listed with another hash, since
  /// the worker's trials would then be of two versions.
  std::string add(const std::string& family, std::span<const Header> headers);
  /// The same for headers as they are now.
  std::string add_present(const std::string& family, std::span<const std::string> names);

 private:
  std::map<std::string, std::map<std::string, std::uint64_t>> hashes_;  ///< By family and name.
};

}  // namespace ksweep::worker
