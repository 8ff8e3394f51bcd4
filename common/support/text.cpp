#include "common/support/text.hpp"

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <cctype>
#include <charconv>
#include <cmath>

#include "common/support/error.hpp"

namespace ksweep {
namespace {

constexpr std::string_view kSpace = " \t\r\n\f\v";

struct Unit {
  std::string_view name;
  double size;
};

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

template <class T>
std::optional<T> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}

/// The sum of terms such as `1h` and `30m`. A number without a unit must stand alone.
std::optional<double> parse_with_units(std::string_view text, std::span<const Unit> units) {
  const std::string lowered = lower(text);
  std::string_view rest = trim(lowered);
  if (const auto bare = parse_real(rest)) return bare;
  double sum = 0;
  do {
    const std::size_t digits = std::min(rest.find_first_not_of("0123456789."), rest.size());
    const std::size_t end = std::min(rest.find_first_of("0123456789.", digits), rest.size());
    const auto number = parse_real(rest.substr(0, digits));
    const Unit* unit = find_named(units, trim(rest.substr(digits, end - digits)));
    if (!number || unit == nullptr) return std::nullopt;
    sum += *number * unit->size;
    rest.remove_prefix(end);
  } while (!rest.empty());
  return sum;
}

}  // namespace

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::vector<std::string_view> words(std::string_view text) {
  std::vector<std::string_view> parts;
  while (!(text = trim(text)).empty()) {
    parts.push_back(text.substr(0, text.find_first_of(kSpace)));
    text.remove_prefix(parts.back().size());
  }
  return parts;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

bool is_identifier(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text.front())) == 0 &&
         std::ranges::all_of(text, is_word_character);
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  return parse_number<std::int64_t>(text);
}

std::optional<double> parse_real(std::string_view text) {
  const auto value = parse_number<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<bool> parse_boolean(std::string_view text) {
  const std::string word = lower(text);
  if (word == "true" || word == "1") return true;
  if (word == "false" || word == "0") return false;
  return std::nullopt;
}

double parse_duration_s(std::string_view text) {
  static constexpr std::array<Unit, 7> kUnits{
      {{"ms", 1e-3}, {"s", 1}, {"sec", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}}};
  const auto clock = split(text, ':');
  const auto seconds =
      parse_with_units(clock.size() == 3 ? fmt::format("{}h{}m{}s", clock[0], clock[1], clock[2])
                                         : std::string(text),
                       kUnits);
  if (!seconds || *seconds <= 0) {
    fail("'{}' is not a duration above zero, such as 500ms, 10s, 5m or 1h30m", text);
  }
  return *seconds;
}

std::uint64_t parse_bytes(std::string_view text) {
  static constexpr std::array<Unit, 9> kUnits{{{"k", 0x1p10},
                                               {"kb", 0x1p10},
                                               {"kib", 0x1p10},
                                               {"m", 0x1p20},
                                               {"mb", 0x1p20},
                                               {"mib", 0x1p20},
                                               {"g", 0x1p30},
                                               {"gb", 0x1p30},
                                               {"gib", 0x1p30}}};
  const auto bytes = parse_with_units(text, kUnits);
  if (!bytes || *bytes < 0 || *bytes > 0x1p62) fail("'{}' is not a size such as 500M or 4G", text);
  return static_cast<std::uint64_t>(*bytes);
}

std::string format_duration(double seconds) {
  if (seconds < 1) return fmt::format("{:.0f}ms", seconds * 1e3);
  if (seconds < 60) return fmt::format("{:.3g}s", seconds);
  if (seconds >= 48 * 3600) return fmt::format("{:.3g}d", seconds / 86400);
  const auto whole = static_cast<int>(seconds);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

std::string format_bytes(double bytes) {
  for (const Unit& unit : {Unit{"GiB", 0x1p30}, Unit{"MiB", 0x1p20}, Unit{"KiB", 0x1p10}}) {
    if (bytes >= unit.size) return fmt::format("{:.4g} {}", bytes / unit.size, unit.name);
  }
  return fmt::format("{:.0f} B", bytes);
}

std::string pluralize(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string shell_quote(std::string_view text) {
  const auto plain = [](char c) {
    return is_word_character(c) || std::string_view("-+=/.,:@").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

std::string sanitize_output(std::string_view bytes, std::size_t limit) {
  std::string text(trim(bytes).substr(0, limit));
  std::erase_if(text,
                [](unsigned char c) { return std::iscntrl(c) != 0 && c != '\n' && c != '\t'; });
  return boost::locale::conv::utf_to_utf<char>(text) + (trim(bytes).size() > limit ? " [cut]" : "");
}

std::string format_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  std::vector<bool> numeric;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    numeric.resize(widths.size(), true);
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], row[i].size());
      const std::string_view cell = std::string_view(row[i]).substr(0, row[i].find('%'));
      if (&row != rows.data() && cell != "-" && !parse_real(cell)) numeric[i] = false;
    }
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line += numeric[i] ? fmt::format("  {:>{}}", row[i], widths[i])
                         : fmt::format("  {:<{}}", row[i], widths[i]);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

}  // namespace ksweep
