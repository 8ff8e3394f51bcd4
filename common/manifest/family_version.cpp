#include "common/manifest/family_version.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "common/manifest/domain.hpp"
#include "common/manifest/operation_file.hpp"
#include "common/support/hash.hpp"
#include "common/support/wire.hpp"

namespace ksweep {
namespace {

/// These choose trials or describe them. Any other key may decide how a trial ends.
constexpr auto kKeysLeftOut = std::to_array<std::string_view>(
    {"description", "constraints", "default", "shrink", "metrics", "sizes", "instance_tree",
     "baselines", "bytes", "operation", "operation.constraints", "problem.values", "estimate"});

std::string bytes_of(const TomlItem& item) {
  std::string bytes = wire::encode(item.name, item.kind, item.value, item.children.size());
  for (const TomlItem& child : item.children) bytes += bytes_of(child);
  return bytes;
}

/// Adds to `bytes` the derived values that it may name, directly or not, and returns the others.
std::string add_derived(const TomlItem& root, std::string& bytes) {
  std::string unnamed;
  // A derived value can name only earlier ones.
  const std::vector<TomlItem> derived = root.entries_at("derived");
  for (const TomlItem& item : std::views::reverse(derived))
    (bytes.find(item.name) != std::string::npos ? bytes : unnamed) += bytes_of(item);
  return unnamed;
}

/// The estimate with the derived values that nothing else needs, and the rest of the manifest.
std::pair<std::string, std::string> estimate_and_rest(const NamedText& manifest) {
  const TomlItem root = parse_toml(manifest);
  std::string estimate;
  std::string rest;
  for (const TomlItem& item : root.entries()) {
    if (item.name != "derived") (item.name == "estimate" ? estimate : rest) += bytes_of(item);
  }
  estimate += add_derived(root, rest);
  return {estimate, rest};
}

}  // namespace

bool differ_only_in_estimate(const NamedText& manifest, const NamedText& other) {
  const auto own = estimate_and_rest(manifest);
  const auto others = estimate_and_rest(other);
  return own.first != others.first && own.second == others.second;
}

std::uint64_t family_version(const FamilyFiles& files) {
  const TomlItem root = whole_manifest(files);
  std::string bytes;
  // Without a reference, the default config is what trials are checked against.
  if (root.find("launch") != nullptr && root.find("reference") == nullptr &&
      root.find("default") != nullptr)
    bytes += bytes_of(root.at("default"));
  for (const TomlItem& item : root.entries()) {
    if (item.name == "problem" || item.name == "tune") {
      // The macro 2 is not the macro 2.0.
      for (const TomlItem& parameter : item.entries())
        bytes += wire::encode(parameter.name, kind_of_domain(parameter));
    } else if (item.name != "derived" && std::ranges::count(kKeysLeftOut, item.name) == 0) {
      bytes += bytes_of(item);
    }
  }
  add_derived(root, bytes);
  std::vector<NamedText> sources = files.sources;
  std::erase_if(sources, [](const NamedText& source) { return source.name == kOperationFile; });
  return hash_bytes(bytes + wire::encode(sources, files.headers));
}

}  // namespace ksweep
