#include "analysis/message_groups.hpp"

#include <algorithm>
#include <cctype>
#include <map>

namespace ksweep {
namespace {

/// The first line, with `#` in place of each number.
std::string pattern_of(std::string_view message) {
  std::string pattern;
  for (const char c : message.substr(0, message.find('\n'))) {
    const bool in_number = pattern.ends_with('#');
    if (std::isdigit(static_cast<unsigned char>(c)) != 0) {
      if (pattern.ends_with('-')) pattern.pop_back();
      if (!pattern.ends_with('#')) pattern += '#';
    } else if (!in_number || std::string_view(".e+").find(c) == std::string_view::npos) {
      pattern += c;
    }
  }
  return pattern;
}

}  // namespace

std::vector<MessageGroup> group_messages(const Results& results) {
  std::vector<MessageGroup> groups;
  std::map<std::pair<Status, std::string>, std::size_t> positions;
  for (std::size_t row = 0; row < results.size(); ++row) {
    if (!results.has_message(row)) continue;
    Record record = results.at(row);
    const auto [position, fresh] = positions.try_emplace(
        {record.outcome.status, pattern_of(record.outcome.message)}, groups.size());
    if (fresh) groups.push_back({std::move(record)});
    ++groups[position->second].count;
  }
  std::ranges::stable_sort(groups, std::greater{}, [](const MessageGroup& group) {
    return std::pair(is_failure(group.example.outcome.status), group.count);
  });
  return groups;
}

}  // namespace ksweep
