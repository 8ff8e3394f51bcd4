#include "cli/output_guard.hpp"

#include <fmt/format.h>

#include <fstream>

#include "common/support/regex.hpp"
#include "common/support/text.hpp"
#include "common/sweep/instance_list.hpp"

namespace ksweep::cli {
namespace {

using Lines = std::vector<std::string>;

constexpr std::size_t kHeadBytes = 65536;

bool all_match(const Lines& lines, const std::string& expression) {
  const Regex pattern("^(?:" + expression + ")$");
  return std::ranges::all_of(lines,
                             [&](const auto& line) { return pattern.find(line).has_value(); });
}

/// The names in a line of `NAME=VALUE` words, or none for any other line.
Lines assigned_names(const std::string& line) {
  Lines names;
  for (const std::string& word : instance_words(line).value_or(Lines())) {
    const auto assignment = split_assignment(word);
    if (!assignment || !is_identifier(assignment->name)) return {};
    names.emplace_back(assignment->name);
  }
  return names;
}

/// A list of configs sets the same parameters on every line, which a file of settings does not.
bool are_configs(const Lines& lines, std::span<const std::string> known) {
  const Lines first = assigned_names(lines.front());
  const Lines wanted = known.empty() ? Lines() : assigned_names(known.front());
  const bool lone_setting = lines.size() == 1 && first.size() == 1;
  return std::ranges::all_of(lines, [&](const std::string& line) {
    const Lines names = assigned_names(line);
    return std::ranges::find_first_of(names, wanted) != names.end() ||
           (!lone_setting && std::ranges::find_first_of(names, first) != names.end());
  });
}

bool mostly_known(const Lines& lines, std::span<const std::string> known) {
  std::set<std::string_view> unknown(lines.begin(), lines.end());
  const std::size_t distinct = unknown.size();
  for (const std::string& line : known) unknown.erase(line);
  const std::size_t shared = distinct - unknown.size();
  return shared > 0 && 2 * shared >= std::min(distinct, known.size());
}

bool is_instance_list(std::string_view head, std::span<const std::string> known) {
  static const FileKind shortlist = starting_with("", "# [^\r]*% of the best speed");
  if (shortlist.matches(head)) return true;
  if (head.starts_with("#!") || head.find('\0') != std::string_view::npos) return false;
  const Lines lines =
      instance_lines(head.size() < kHeadBytes ? head : head.substr(0, head.rfind('\n') + 1));
  if (lines.empty()) return false;
  // Composable Kernel's instances, rocMLIR's perfConfigs, and the config that sets nothing.
  if (all_match(lines, R"(\w+<.*>|(\w+:)*v\d+:[-\d,]+|default)")) return true;
  const std::string numbers = R"([-\d,]+)";
  return are_configs(lines, known) || mostly_known(lines, known) ||
         (!known.empty() && all_match(lines, numbers) && all_match({known.front()}, numbers));
}

}  // namespace

std::string head_of(const Path& file) {
  std::string head(kHeadBytes, '\0');
  std::ifstream stream(file, std::ios::binary);
  head.resize(static_cast<std::size_t>(stream.read(head.data(), std::ssize(head)).gcount()));
  return head;
}

FileKind starting_with(std::string name, std::string_view pattern) {
  return {std::move(name),
          [start = Regex(fmt::format("\\A(?:{})", pattern))](std::string_view head) {
            std::string line(head);
            std::ranges::replace(line, '\n', '\r');
            return start.find(line).has_value();
          }};
}

FileKind result_file_kind() { return starting_with("a result file", R"(\x89HDF)"); }

FileKind junit_kind() {
  return starting_with("JUnit XML", R"((<\?xml[^>]*>)?\s*<testsuites?[\s>/])");
}

FileKind report_kind() {
  return starting_with("a report", "<!DOCTYPE html>.*<title>ksweep report</title>");
}

FileKind image_kind(const std::string& format) {
  const std::map<std::string, std::string> starts{
      {"png", R"(\x89PNG)"}, {"svg", R"((<[?!][^>]*>\s*)*<svg)"}, {"pdf", "%PDF"}};
  return starting_with("an image in " + format, starts.at(format));
}

FileKind instance_list_kind(std::span<const std::string> known) {
  return {"a list of instances",
          [known](std::string_view head) { return is_instance_list(head, known); }};
}

}  // namespace ksweep::cli
