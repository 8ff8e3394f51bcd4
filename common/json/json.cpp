#include "common/json/json.hpp"

#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {

Json to_json(const Value& value) {
  if (value.is_text()) return value.text();
  if (value.is_bool()) return value.truthy();
  return value.is_integer() ? Json(value.integer()) : Json(value.real());
}

Json to_json(std::span<const std::string> names, const Point& point) {
  Json object = Json::object();
  for (std::size_t i = 0; i < point.size(); ++i) object[names[i]] = to_json(point[i]);
  return object;
}

Value from_json(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_unsigned() && json.get<std::uint64_t>() > INT64_MAX) return json.get<double>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  return json.is_string() ? json.get<std::string>() : json_text(json, -1);
}

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string standard_json(std::string_view text, const std::string& name) {
  constexpr int kMaxDepth = 100;
  std::string result;
  result.reserve(text.size());
  bool quoted = false;
  int depth = 0;
  while (!text.empty()) {
    const char first = text.front();
    std::size_t length = quoted && first == '\\' ? 2 : 1;
    quoted = quoted != (first == '"');
    if (!quoted && (first == '[' || first == '{') && ++depth > kMaxDepth)
      fail("{}: nested more than {} deep", name, kMaxDepth);
    if (!quoted && (first == ']' || first == '}')) --depth;
    bool special = false;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      // A file that is cut off may end within the word.
      if (quoted || first != word.front() || !word.starts_with(text.substr(0, word.size())))
        continue;
      special = true;
      length = word.size();
    }
    result += special ? "null" : text.substr(0, length);
    text.remove_prefix(std::min(length, text.size()));
  }
  return result;
}

Json parse_json(std::string_view text, const std::string& name) {
  try {
    return Json::parse(standard_json(text, name), nullptr, true, true);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    fail("{}: {}", name, sanitize_output(cause.substr(cause.find(']') + 1), 300));
  }
}

}  // namespace ksweep
