#include "cli/output_guard.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <fstream>

#include <fmt/format.h>

#include "common/support/error.hpp"
#include "common/support/regex.hpp"
#include "common/support/text.hpp"
#include "common/sweep/instance_list.hpp"
#include "engine/interposition.hpp"
#include "results/result_store.hpp"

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

namespace fs = std::filesystem;

constexpr int kMaxLinks = 40;

/// The path that a write would go to. Unlike `weakly_canonical`, this follows a dangling link.
Path target_of(const Path& file) {
  Path target = fs::absolute(file);
  for (int links = 0; links < kMaxLinks && fs::is_symlink(target); ++links)
    target = target.parent_path() / fs::read_symlink(target);
  target = fs::weakly_canonical(target);
  return target.has_filename() ? target : target.parent_path();
}

void refuse_journals(const Path& output) {
  for (Path place = target_of(output); place.has_relative_path(); place = place.parent_path()) {
    if (is_journal_folder(place))
      fail("{}: is where a result file keeps its journals; choose another name", output.string());
  }
}

void refuse_result_file(const Path& output) {
  if (fs::is_regular_file(output) && result_file_kind().matches(head_of(output)))
    fail("{}: is a result file; choose another name", output.string());
  // A job that was killed early has left only its journals.
  if (!is_stream(output) && fs::is_directory(journal_folder(target_of(output))))
    fail("{}: is the result file of the journals beside it; choose another name", output.string());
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

FileKind call_list_kind() { return starting_with("a list of calls", engine::kCallsHeading); }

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

bool is_stream(const Path& file) {
  const std::string name = fs::absolute(file).lexically_normal();
  return fs::is_fifo(file) || fs::is_character_file(file) || name == "/dev/stdout" ||
         name == "/dev/stderr" || name.starts_with("/dev/fd/") ||
         name.starts_with("/proc/self/fd/");
}

void replace_files(const std::map<Path, std::string>& files) {
  const auto draft = [](const Path& file) {
    return fmt::format("{}.{}.tmp", fs::weakly_canonical(file).string(), getpid());
  };
  try {
    for (const auto& [file, text] : files) write_file(draft(file), text);
    for (const auto& [file, text] : files) replace_durably(draft(file), fs::weakly_canonical(file));
  } catch (const std::exception&) {
    std::error_code ignored;
    for (const auto& [file, text] : files) fs::remove(draft(file), ignored);
    throw;
  }
}

void OutputGuard::refuse_input(const Path& file) const {
  if (!fs::is_regular_file(file) || !inputs_.holds(file)) return;
  fail("{}: is {} that this command reads; choose another name", file.string(),
       result_file_kind().matches(head_of(file)) ? "the result file" : "an input");
}

void OutputGuard::check(const Path& file, const FileKind& kind) const {
  if (file.empty()) fail("the name of an output is empty");
  if (!result_file_.empty() && !is_stream(file) &&
      (target_of(file) == result_file_ || target_of(file) == journal_folder(result_file_)))
    fail("{}: is the result file; choose another name", file.string());
  refuse_input(file);
  refuse_result_file(file);
  if (is_stream(file)) {
    // Opening a named pipe would wait for its reader, and closing it would end that reader.
    if (access(file.c_str(), W_OK) != 0) fail_errno(file.string() + ": cannot write");
    return;
  }
  refuse_journals(file);
  if (!fs::exists(file)) {
    open_file(file, O_WRONLY | O_CREAT);
    fs::remove(target_of(file));
    return;
  }
  if (!fs::is_regular_file(file)) fail("{}: cannot write: it is not a file", file.string());
  if (!fs::is_empty(file) && !kind.matches(head_of(file)))
    fail("{}: exists, and is not {}; remove it, or choose another name", file.string(), kind.name);
  open_file(file, O_WRONLY | O_CREAT);
}

void OutputGuard::check_folder(const Path& folder) {
  if (folder.empty()) fail("the name of an output is empty");
  refuse_journals(folder);
  Path existing = target_of(folder);
  for (;; existing = existing.parent_path()) {
    refuse_result_file(existing);
    if (fs::exists(existing)) break;
  }
  if (!fs::is_directory(existing))
    fail("{}: cannot write: {} is not a folder", folder.string(), existing.string());
}

void OutputGuard::check_result_file(const Path& file) {
  // `ResultStore` refuses a file that holds anything but results.
  refuse_input(file);
  refuse_journals(file);
  result_file_ = target_of(file);
}

void OutputGuard::write(const Path& file, const FileKind& kind, std::string_view bytes) const {
  check(file, kind);
  if (!is_stream(file)) {
    write_file(file, bytes);
  } else if (std::error_code other;
             file == "/dev/stdout" || fs::equivalent(file, "/dev/stdout", other)) {
    fmt::print("{}", bytes);
  } else {
    write_all(open_file(file, O_WRONLY | O_CREAT | O_APPEND), bytes, file);
  }
}

}  // namespace ksweep::cli
