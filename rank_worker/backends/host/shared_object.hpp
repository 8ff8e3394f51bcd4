#pragma once

#include <string>

#include "common/support/files.hpp"
#include "rank_worker/backends/host/context.hpp"

namespace ksweep::host {

/// A host binary, loaded from memory.
class SharedObject {
 public:
  explicit SharedObject(const std::string& code);
  SharedObject(const SharedObject&) = delete;
  SharedObject& operator=(const SharedObject&) = delete;
  ~SharedObject();

  [[nodiscard]] Context& context() const {
    return *static_cast<Context*>(symbol("ksweep_context"));
  }
  [[nodiscard]] const Entry& entry(const std::string& name) const {
    return *static_cast<const Entry*>(symbol("ksweep_entry_" + name));
  }

 private:
  [[nodiscard]] void* symbol(const std::string& name) const;

  Descriptor file_;
  void* handle_ = nullptr;
};

}  // namespace ksweep::host
