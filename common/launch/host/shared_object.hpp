#pragma once

#include <span>
#include <string>

#include "common/launch/host/context.hpp"
#include "common/launch/shared_library.hpp"

namespace ksweep::host {

/// A host binary, loaded from memory.
class SharedObject {
 public:
  explicit SharedObject(const std::string& code);

  [[nodiscard]] Context& context() const {
    return *static_cast<Context*>(library_.symbol("ksweep_context"));
  }
  [[nodiscard]] const Entry& entry(const std::string& name) const {
    return *static_cast<const Entry*>(library_.symbol("ksweep_entry_" + name));
  }
  /// The bytes of a global variable; empty if it has none of that name.
  [[nodiscard]] std::span<char> variable(const std::string& name) const;
  /// The calling thread's copy of all its `__shared__` variables.
  [[nodiscard]] std::span<char> static_shared_memory() const;

 private:
  SharedLibrary library_;
  std::size_t tls_module_ = 0;
  std::size_t tls_bytes_ = 0;
};

}  // namespace ksweep::host
