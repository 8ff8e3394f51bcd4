#include "common/manifest/toml_item.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <cmath>

#include "common/support/error.hpp"
#include "common/support/regex.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kLargestFile = std::size_t{4} << 20U;
constexpr int kDeepest = 32;

/// Where the comment or quoted text that starts at `at` ends.
std::size_t end_of_text(std::string_view text, std::size_t at) {
  const char quote = text[at];
  if (quote == '#') return text.find('\n', at);
  const std::size_t width = text.substr(at, 3) == std::string(3, quote) ? 3 : 1;
  const std::string_view mark = text.substr(at, width);
  for (at += width; at < text.size() && text.substr(at, width) != mark; ++at) {
    if (quote == '"' && text[at] == '\\') ++at;
  }
  // Text of several lines may end with quotes of its own.
  return width == 1 ? at + 1 : text.find_first_not_of(quote, at);
}

/// toml++ 3.4 does not limit the parts of a key, and recurses over them.
void check_limits(const NamedText& file) {
  const std::string_view text = file.text;
  if (text.size() > kLargestFile) fail("{}: a TOML file may have at most 4 MiB", file.name);
  int dots = 0;
  int brackets = 0;
  for (std::size_t at = 0; at < text.size();) {
    const char c = text[at];
    dots = c == '\n' || c == ',' || c == '=' ? 0 : dots + (c == '.' ? 1 : 0);
    brackets += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
    if (dots >= kDeepest || brackets > kDeepest) {
      fail("{}:{}: keys or values are nested more than {} deep", file.name,
           std::ranges::count(text.substr(0, at), '\n') + 1, kDeepest);
    }
    at = c == '#' || c == '"' || c == '\'' ? end_of_text(text, at) : at + 1;
  }
}

/// toml++ names the character that it met, which may look just like the right one.
std::string_view hint_for(std::string_view line) {
  const auto has = [&](std::string_view part) { return line.find(part) != std::string_view::npos; };
  if (has("\u00a0")) return "\nThe line has a non-breaking space; type a plain one.";
  if (has("\u201c") || has("\u201d") || has("\u2018") || has("\u2019"))
    return "\nThe line has curly quotes; type straight ones.";
  if (has("=")) return has(";") ? "\nPart values with commas, not semicolons." : "";
  return trim(line).starts_with('[') ? "" : "\nA title or remark must start with #.";
}

TomlItem convert(const toml::node& node, const std::string& name, const std::string& file) {
  TomlItem item{name, fmt::format("{}:{}", file, node.source().begin.line)};
  if (const auto* table = node.as_table()) {
    // toml++ sorts a table by key.
    std::vector<std::pair<const toml::key*, const toml::node*>> entries;
    for (const auto& [key, child] : *table) entries.emplace_back(&key, &child);
    std::ranges::sort(entries, [](const auto& a, const auto& b) {
      return a.first->source().begin < b.first->source().begin;
    });
    item.kind = TomlItem::Kind::table;
    for (const auto& [key, child] : entries) {
      item.children.push_back(convert(*child, std::string(key->str()), file));
    }
  } else if (const auto* array = node.as_array()) {
    item.kind = TomlItem::Kind::array;
    for (const toml::node& child : *array) item.children.push_back(convert(child, name, file));
  } else if (const auto* text = node.as_string()) {
    item.value = text->get();
  } else if (const auto* integer = node.as_integer()) {
    item.value = integer->get();
  } else if (const auto* boolean = node.as_boolean()) {
    item.value = boolean->get();
  } else if (const auto* real = node.as_floating_point();
             real != nullptr && std::isfinite(real->get())) {
    item.value = real->get();
  } else {
    item.reject(fmt::format("'{}' must be a finite number, true, false or text in quotes", name));
  }
  return item;
}

}  // namespace

std::vector<Expression> TomlItem::expressions(const Family& family, std::size_t most) const {
  std::vector<Expression> result;
  for (const TomlItem& item : list()) result.push_back(item.expression(family));
  if (result.empty() || result.size() > most)
    reject(fmt::format("'{}' takes 1 to {} values, not {}", name, most, result.size()));
  return result;
}

std::optional<Expression> TomlItem::expression_at(const Family& family,
                                                  std::string_view key) const {
  if (const TomlItem* item = find(key)) return item->expression(family);
  return std::nullopt;
}

Expression TomlItem::word(const Family& family, bool (*is_word)(std::string_view),
                          std::string_view known) const {
  if (find_named(family.parameters, text()) != nullptr ||
      find_named(family.derived, text()) != nullptr)
    return expression(family);
  if (is_word(text())) return Expression(text(), origin);
  if (is_identifier(text()))
    reject(fmt::format("'{}' is neither a parameter nor one of {}", text(), known));
  return expression(family);
}

Template TomlItem::text_template(const Family& family,
                                 std::optional<std::string> manifest_dir) const {
  const std::string whole = scalar().str();
  if (whole.find('\0') != std::string::npos) reject("an argument cannot hold a zero byte");
  Template result{.parts = {}, .origin = origin};
  for (std::string_view rest = whole; !rest.empty();) {
    std::size_t length = std::min(rest.find_first_of("{}"), rest.size());
    if (length > 0) {
      result.parts.emplace_back(std::string(rest.substr(0, length)));
    } else if (rest.starts_with("{{") || rest.starts_with("}}")) {
      result.parts.emplace_back(std::string(1, rest.front()));
      length = 2;
    } else {
      length = rest.find('}') + 1;
      if (length < 2)
        reject(fmt::format("a brace in \"{}\" has no partner; double it to keep it", whole));
      TomlItem inner = *this;
      inner.value = std::string(trim(rest.substr(1, length - 2)));
      const std::string& inside = inner.text();
      if (manifest_dir && inside == "manifest_dir") {
        result.parts.emplace_back(*manifest_dir);
      } else if (manifest_dir && inside.starts_with('$') && is_identifier(inside.substr(1))) {
        result.parts.emplace_back(Template::Variable{inside.substr(1)});
      } else {
        result.parts.emplace_back(inner.expression(family));
      }
    }
    rest.remove_prefix(length);
  }
  return result;
}

Template TomlItem::text_or_template(const Family& family) const {
  std::string names = "device";
  for (const Parameter& parameter : family.parameters) names += "|" + parameter.name;
  for (const Derived& derived : family.derived) names += "|" + derived.name;
  const Regex encloses_name(R"(\{(?:\s*[A-Za-z_]\w*\s*\}|[^{}]*\b(?:)" + names + R"()\b))");
  return encloses_name.find(text()) ? text_template(family) : Template{{text()}, origin};
}

TomlItem parse_toml(const NamedText& file) {
  check_limits(file);
  try {
    return convert(toml::parse(file.text), "", file.name);
  } catch (const toml::parse_error& error) {
    const auto lines = split(file.text, '\n');
    const std::size_t line = std::clamp<std::size_t>(error.source().begin.line, 1, lines.size());
    fail("{}:{}: not valid TOML: {}\n  {}{}", file.name, line, error.description(),
         sanitize_output(lines[line - 1], 200), hint_for(lines[line - 1]));
  }
}

void TomlItem::reject(std::string_view cause) const { fail("{}: {}", origin, cause); }

const Value& TomlItem::scalar() const {
  if (kind != Kind::scalar) reject(fmt::format("'{}' takes a single value here", name));
  return value;
}

const std::string& TomlItem::text() const {
  if (!scalar().is_text())
    reject(fmt::format("'{}' must be text in quotes, not {}", name, value.str()));
  return value.text();
}

std::vector<TomlItem> TomlItem::list() const {
  if (kind == Kind::array) return children;
  return {*this};
}

const std::vector<TomlItem>& TomlItem::entries() const {
  if (kind != Kind::table) reject(fmt::format("'{}' must be a table", name));
  return children;
}

void TomlItem::allow_only(std::initializer_list<std::string_view> keys) const {
  for (const TomlItem& entry : entries()) {
    if (std::ranges::count(keys, entry.name) != 0) continue;
    entry.reject(fmt::format("unknown key '{}'{}; there are {}", entry.name,
                             name.empty() ? "" : " in '" + name + "'",
                             join(std::vector<std::string>(keys.begin(), keys.end()), ", ")));
  }
}

const TomlItem* TomlItem::find(std::string_view key) const { return find_named(entries(), key); }

const TomlItem& TomlItem::at(std::string_view key) const {
  const TomlItem* found = find(key);
  if (found == nullptr) {
    reject(fmt::format("{} needs the key '{}'", name.empty() ? "the file" : "'" + name + "'", key));
  }
  return *found;
}

std::vector<TomlItem> TomlItem::list_at(std::string_view key) const {
  return find(key) == nullptr ? std::vector<TomlItem>{} : at(key).list();
}

std::vector<TomlItem> TomlItem::entries_at(std::string_view key) const {
  return find(key) == nullptr ? std::vector<TomlItem>{} : at(key).entries();
}

Expression TomlItem::expression(const Family& family) const {
  if (!scalar().is_text()) return Expression(value, origin);
  return {text(), origin, [&](std::string_view wanted) { return family.slot_of(wanted); }};
}

}  // namespace ksweep
