#pragma once

#include <string>

#include "common/support/files.hpp"

namespace ksweep::blas {

/// A shared library on disk. It stays loaded, since vendors' libraries do not survive unloading.
class LibraryFile {
 public:
  /// Takes a path, or a name for the loader to search. Throws UnsupportedLaunch if it cannot load.
  explicit LibraryFile(const std::string& name);

  [[nodiscard]] Path path() const;
  /// One word that differs between two builds: the start of the linker's build id, or else the
  /// file's size.
  [[nodiscard]] std::string build() const;
  /// Throws UnsupportedLaunch if there is no such function.
  [[nodiscard]] void* symbol(const char* name) const;

 private:
  void* handle_;
};

}  // namespace ksweep::blas

/// Declares a member that points to the function of this name in the `LibraryFile` called `file`.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is the name that is declared.
#define KSWEEP_BLAS_FUNCTION(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(file.symbol(#name))
// NOLINTEND(bugprone-macro-parentheses)
