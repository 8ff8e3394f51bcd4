#include "interop/import.hpp"

#include "common/support/error.hpp"

namespace ksweep::interop {
namespace {

std::string key_text(const std::string& key) { return is_identifier(key) ? key : json_text(key); }

/// TOML writes numbers, booleans and text as JSON does.
std::string value_text(const Json& value) {
  if (!value.is_structured()) return json_text(value);
  std::vector<std::string> parts;
  for (const auto& [key, item] : value.items())
    parts.push_back((value.is_array() ? "" : key_text(key) + " = ") + value_text(item));
  return value.is_array() ? "[" + join(parts, ", ") + "]" : "{ " + join(parts, ", ") + " }";
}

}  // namespace

std::string manifest_text(const Json& manifest) {
  std::string keys;
  std::string tables;
  for (const auto& [key, value] : manifest.items()) {
    if (value.is_null()) continue;
    if (!value.is_object()) {
      keys += fmt::format("{} = {}\n", key, value_text(value));
      continue;
    }
    tables += fmt::format("\n[{}]\n", key);
    for (const auto& [name, item] : value.items())
      tables += fmt::format("{} = {}\n", key_text(name), value_text(item));
  }
  return keys + tables;
}

}  // namespace ksweep::interop
