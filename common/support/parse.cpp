#include "common/support/parse.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

struct Unit {
  std::string_view name;
  double size;
};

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

}  // namespace ksweep
