#pragma once

// What the parts of the T1 reader share.

#include "common/family/family.hpp"
#include "common/support/files.hpp"
#include "interop/kernel_tuner/json_members.hpp"

namespace ksweep::interop::t1 {

/// The manifest that is being built from a T1 file.
struct ManifestDraft {
  Path folder;
  Json manifest;
  FamilyFiles files{};  ///< The kernel's source comes first.
  std::vector<std::string> include_dirs{};
  bool against_default = false;  ///< Whether some output has no reference.
  std::vector<std::string> warnings{};
  std::vector<std::string> unused{};  ///< The keys that were ignored.

  /// Records all of the object's keys other than `keys` as unused.
  void note_unused_keys(const Json& object, std::initializer_list<std::string_view> keys);
  /// The item as a manifest's expression. In T1, `max(name)` ranges over a parameter's values.
  [[nodiscard]] std::string expression(const Json& item, const std::string& key) const;
  /// The same, truncated to an integer.
  [[nodiscard]] std::string count(const Json& item, const std::string& key) const;
  /// Evaluates an expression. Throws if its value differs between configs.
  [[nodiscard]] Value constant(const std::string& text, const std::string& key) const;
  /// Finds a file beside the T1 file or, as Kernel Tuner allows, above it or in the current folder.
  [[nodiscard]] Path find(const std::string& name) const;
};

/// Adds the kernel's source, as Kernel Tuner would prepare it, and the compiler's options.
void add_source(const Json& kernel, const Json& launch, ManifestDraft& draft);

/// Adds the buffers, the `launch`, and the launches of the reference.
void add_arguments(const Json& kernel, Json launch, ManifestDraft& draft);

}  // namespace ksweep::interop::t1
