#pragma once

// What the parts of the T1 reader share.

#include "common/family/family.hpp"
#include "common/support/files.hpp"
#include "interop/kernel_tuner/json_members.hpp"

namespace ksweep::interop::t1 {

/// A manifest in the making.
struct Draft {
  Path folder;
  Json manifest;
  std::vector<NamedText> sources{};            ///< The kernel's comes first.
  std::vector<std::string> parameter_types{};  ///< The kernel's, in C.
  bool against_default = false;                ///< An output has no reference.
  std::vector<std::string> warnings{};
  std::vector<std::string> unused{};  ///< Keys.

  /// Notes the object's other keys as unused.
  void use_only(const Json& object, std::initializer_list<std::string_view> keys);
  /// As an expression of the manifest. In T1, `max(name)` is over all of the parameter's values.
  [[nodiscard]] std::string expression(const Json& item, const std::string& key) const;
  /// The same, without its fraction.
  [[nodiscard]] std::string count(const Json& item, const std::string& key) const;
  /// Throws if it is not the same for all configs.
  [[nodiscard]] Value constant(const std::string& text, const std::string& key) const;
  /// Beside the T1 file or, as Kernel Tuner allows, above it or in the current folder.
  [[nodiscard]] Path find(const std::string& name) const;
};

/// Adds the kernel's source, as Kernel Tuner would prepare it, and the compiler's options.
void add_source(const Json& kernel, const Json& launch, Draft& draft);

/// Adds the buffers, the `launch`, and the launches of the reference.
void add_arguments(const Json& kernel, Json launch, Draft& draft);

/// Makes the kernel `name`, a template's instance or one in a namespace, a device function that the
/// plain kernel `entry` calls.
void wrap_kernel(const std::string& name, const std::string& entry, Draft& draft);

}  // namespace ksweep::interop::t1
