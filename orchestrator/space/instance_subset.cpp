#include "orchestrator/space/instances.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "common/support/hash.hpp"
#include "common/sweep/instance_list.hpp"

namespace ksweep::orchestrator {
namespace {

std::vector<std::string> positional_values(std::string_view line) {
  std::size_t open = line.find('<');
  if (open == std::string_view::npos) open = line.substr(0, line.find(',')).rfind(':');
  const std::string_view name = open == std::string_view::npos ? "" : line.substr(0, open);
  std::vector<std::string> values{std::string(name)};
  int depth = 0;
  for (std::size_t start = open + 1, at = start; at <= line.size(); ++at) {
    const char c = at < line.size() ? line[at] : ',';
    if (c == '<' || c == '(' || c == '[') ++depth;
    if (c == '>' || c == ')' || c == ']') --depth;
    if (c != ',' || (depth > 0 && at < line.size())) continue;
    values.push_back(
        fmt::format("{}\n{}\n{}", name, values.size(), trim(line.substr(start, at - start))));
    start = at + 1;
  }
  // A line of one part is only a name, and covering every name would pick every line.
  if (open == std::string_view::npos && values.size() == 2) values.pop_back();
  return values;
}

std::vector<std::string> values_of(const std::string& line) {
  const auto assignments = instance_words(line);
  const auto assigns = [](const std::string& word) {
    const auto assignment = split_assignment(word);
    return assignment && is_identifier(assignment->name);
  };
  if (!assignments || !std::ranges::all_of(*assignments, assigns)) return positional_values(line);
  return *assignments;
}

}  // namespace

std::vector<std::string> every_nth(const std::vector<std::string>& lines, std::size_t step) {
  std::vector<std::string> picks;
  for (std::size_t number = step; number <= lines.size(); number += step)
    picks.push_back(lines[number - 1]);
  return picks;
}

std::vector<std::string> covering_subset(const std::vector<std::string>& lines, double share) {
  std::unordered_map<std::string, std::uint64_t> lowest;
  std::unordered_set<std::uint64_t> wanted;
  for (const std::string& line : lines) {
    const std::uint64_t hash = hash_bytes(line);
    if (static_cast<double>(hash) <= share * 0x1p64) wanted.insert(hash);
    for (std::string& value : values_of(line)) {
      std::uint64_t& least = lowest.try_emplace(std::move(value), hash).first->second;
      least = std::min(least, hash);
    }
  }
  for (const auto& entry : lowest) wanted.insert(entry.second);
  std::vector<std::string> picks;
  for (const std::string& line : lines) {
    if (wanted.erase(hash_bytes(line)) != 0) picks.push_back(line);
  }
  return picks;
}

}  // namespace ksweep::orchestrator
