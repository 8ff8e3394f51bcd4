#include "analysis/failures.hpp"

#include <algorithm>
#include <cctype>

#include "common/support/regex.hpp"

namespace ksweep {
namespace {

/// The first line, with `#` in place of each number but an exit status.
std::string pattern_of(std::string_view message) {
  std::string pattern;
  bool in_address = false;
  for (const char c : message.substr(0, message.find('\n'))) {
    const bool in_number = pattern.ends_with('#');
    in_address = (in_address || pattern.ends_with("#x")) &&
                 std::isxdigit(static_cast<unsigned char>(c)) != 0;
    if (in_address || std::isdigit(static_cast<unsigned char>(c)) != 0) {
      if (pattern.ends_with('-')) pattern.pop_back();
      if (!pattern.ends_with('#')) pattern += '#';
    } else if (!in_number || std::string_view(".e+").find(c) == std::string_view::npos) {
      pattern += c;
    }
  }
  static const Regex exit_status(R"(exited with status \d+)");
  if (const auto exit = exit_status.find(message.substr(0, message.find('\n'))))
    pattern += exit->whole;
  return pattern;
}

}  // namespace

std::string message_kind(const Outcome& outcome) {
  std::string pattern = pattern_of(outcome.message);
  if (outcome.status == Status::wrong) {
    pattern = pattern.substr(0, pattern.find(';'));
    constexpr std::string_view kSingular = "# element ";
    if (const std::size_t at = pattern.find(kSingular); at != std::string::npos)
      pattern.insert(at + kSingular.size() - 1, "s");
  }
  return std::string(name_of(outcome.status)) + ": " + pattern;
}

std::vector<MessageGroup> group_messages(const Results& results) {
  std::vector<MessageGroup> groups;
  std::map<std::string, std::size_t> positions;
  for (std::size_t row = 0; row < results.size(); ++row) {
    if (!results.has_message(row)) continue;
    const Record record = results.at(row);
    const auto [position, is_new] =
        positions.try_emplace(record.family + " " + message_kind(record.outcome), groups.size());
    MessageGroup& group =
        is_new ? groups.emplace_back(MessageGroup{record}) : groups[position->second];
    if (group.example.outcome.flaky && !record.outcome.flaky) group.example = record;
    group.rows.push_back(row);
    if (record.outcome.flaky) ++group.flaky;
  }
  std::ranges::stable_sort(groups, std::greater{}, [](const MessageGroup& group) {
    return std::pair(is_failure(group.example.outcome.status), group.rows.size());
  });
  return groups;
}

}  // namespace ksweep
