#pragma once

#include <string>

#include "common/support/files.hpp"

namespace ksweep {

/// A shared object that is loaded from memory.
class SharedLibrary {
 public:
  explicit SharedLibrary(const std::string& code);
  SharedLibrary(const SharedLibrary&) = delete;
  SharedLibrary& operator=(const SharedLibrary&) = delete;
  ~SharedLibrary();

  [[nodiscard]] void* handle() const { return handle_; }
  /// Throws if there is no such symbol.
  [[nodiscard]] void* symbol(const std::string& name) const;

 private:
  Descriptor file_;
  void* handle_ = nullptr;
};

}  // namespace ksweep
