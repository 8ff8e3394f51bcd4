#pragma once

// What the parts of the T1 reader share.

#include "common/formats/json.hpp"
#include "common/model/family.hpp"
#include "common/support/files.hpp"

namespace ksweep::t1 {

/// A manifest in the making.
struct Draft {
  Path folder;
  Json manifest;
  std::vector<NamedText> sources{};
  std::vector<std::string> warnings{};
  std::vector<std::string> unused{};  ///< Keys.

  /// Notes the object's other keys as unused.
  void use_only(const Json& object, std::initializer_list<std::string_view> keys);
  /// A size or a count as an expression of the manifest. In T1, `max(name)` is over all values.
  [[nodiscard]] std::string expression(const Json& item) const;
};

/// Throws if it is absent.
const Json& required(const Json& object, const std::string& key);
/// `otherwise` if it is absent or null; a number or list becomes its text.
std::string text_at(const Json& object, const std::string& key, const std::string& otherwise = {});
/// Nothing if it is absent; an object stands for a list of one.
Json list_at(const Json& object, const std::string& key);

/// Adds the buffers, the `launch`, and the launches of the reference.
void add_arguments(const Json& kernel, Json launch, Draft& draft);

/// Adds the kernel's source, as Kernel Tuner would prepare it, and the compiler's options.
void add_source(const Json& kernel, const Json& launch, Draft& draft);

}  // namespace ksweep::t1
