#include "interop/kernel_tuner/t1_draft.hpp"

#include <algorithm>

#include "common/support/parse.hpp"
#include "common/support/regex.hpp"
#include "common/support/text.hpp"

namespace ksweep::interop::t1 {

void ManifestDraft::note_unused_keys(const Json& object,
                                     std::initializer_list<std::string_view> keys) {
  if (!object.is_object())
    fail("expected an object, not {}", sanitize_output(json_text(object, -1), 60));
  for (const auto& [key, value] : object.items()) {
    const bool says_nothing =
        value.is_string() ? from_json(value).text().empty() : value.empty() || value == false;
    if (!says_nothing && std::ranges::count(keys, key) == 0 && std::ranges::count(unused, key) == 0)
      unused.push_back(key);
  }
}

std::string ManifestDraft::expression(const Json& item, const std::string& key) const {
  if (item.is_boolean()) return item == true ? "True" : "False";
  std::string text = from_json(item).str();
  const Json& parameters = manifest["tune"];
  static const Regex extreme(R"(\b(?:max|min) *\( *(\w+) *\))");
  for (std::size_t from = 0; const auto call = extreme.find(text, from);) {
    const auto at = static_cast<std::size_t>(call->whole.data() - text.data());
    const Json::array_t values = list_at(parameters, std::string(call->value));
    from = at + 1;
    if (values.empty()) continue;
    const auto [least, most] = std::ranges::minmax_element(values, std::less{});
    text.replace(at, call->whole.size(),
                 json_text(call->whole.starts_with("max") ? *most : *least));
  }
  const auto check = [&](std::string_view name) {
    if (!parameters.contains(name) && !manifest["derived"].contains(name))
      fail("unknown name '{}'", name);
    return std::size_t{0};
  };
  return Expression(text, key, check).text();
}

std::string ManifestDraft::count(const Json& item, const std::string& key) const {
  const std::string text = expression(item, key);
  return parse_integer(text) ? text : "int(" + text + ")";
}

Value ManifestDraft::constant(const std::string& text, const std::string& key) const {
  Value::List values;
  const Expression parsed(text, key, [&](std::string_view word) {
    const std::string name(word);
    const Json choices = list_at(manifest["tune"], name);
    if (choices.size() > 1)
      fail("it must be the same for all configs, but {0} is not; write max({0})", name);
    values.push_back(choices.empty() ? constant(text_at(manifest["derived"], name), name)
                                     : from_json(choices[0]));
    return values.size() - 1;
  });
  try {
    return evaluate_with(parsed, values);
  } catch (const Error& error) {
    fail("{}: in \"{}\": {}", key, text, error.what());
  }
}

Path ManifestDraft::find(const std::string& name) const {
  for (const Path& file : {folder / name, folder / ".." / name, Path(name)}) {
    if (std::filesystem::exists(file)) return file;
  }
  return folder / name;
}

}  // namespace ksweep::interop::t1
