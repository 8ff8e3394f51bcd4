#include "common/formats/logs/own_lines.hpp"

#include <map>

#include "common/formats/manifest.hpp"
#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

bool is_family(std::string_view name) {
  return name == "gemm" || name == "attention" || name == "conv";
}

}  // namespace

const Family* listed_family(std::string_view name) {
  static std::map<std::string, Family, std::less<>> loaded;
  if (!is_family(name)) return nullptr;
  if (!loaded.contains(name)) loaded.emplace(name, load_family(builtin_family(std::string(name))));
  return &loaded.find(name)->second;
}

NamedValue read_value(const Family& family, std::string_view name, std::string_view text) {
  const std::size_t index = family.parameter_index(name);
  if (index >= family.problem_size) fail("{} belongs to the config, not to the problem", name);
  const std::string plain = printable(text, 40);
  return {std::string(name),
          family.parameters[index].parse(name.ends_with("layout") ? plain : lower(plain))};
}

std::uint64_t read_calls(std::string_view text) {
  const Value calls = parse_real(text).value_or(0);
  if (!calls.is_whole() || calls.integer() < 1)
    fail("the calls must be a whole number from 1 up, not '{}'", printable(text, 40));
  return static_cast<std::uint64_t>(calls.integer());
}

bool is_own_line(std::string_view line) {
  const std::size_t end = line.find_first_of(" \t");
  if (end == std::string_view::npos || !is_family(lower(line.substr(0, end)))) return false;
  const std::string_view rest = trim(line.substr(end));
  return rest.find('=') != std::string_view::npos && is_identifier(rest.substr(0, rest.find('=')));
}

LineContent read_own_line(std::string_view line) {
  const auto parts = words(line);
  ListedProblem problem{lower(parts.front()), {}};
  for (const std::string_view word : std::span(parts).subspan(1)) {
    const std::size_t equals = word.find('=');
    if (equals == std::string_view::npos)
      fail("expected NAME=VALUE, not '{}'", printable(word, 40));
    const std::string name = lower(printable(word.substr(0, equals), 40));
    if (name == "calls") {
      problem.count = read_calls(word.substr(equals + 1));
    } else {
      problem.values.push_back(
          read_value(*listed_family(problem.family), name, word.substr(equals + 1)));
    }
  }
  return std::vector{std::move(problem)};
}

std::string own_line(const ListedProblem& problem) {
  std::string line = problem.family;
  for (const NamedValue& given : problem.values)
    line += fmt::format(" {}={}", given.name, given.value.str());
  return fmt::format("{} calls={}\n", line, problem.count);
}

}  // namespace ksweep
