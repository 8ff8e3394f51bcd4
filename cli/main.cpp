#include <algorithm>
#include <cerrno>
#include <exception>

#include "cli/commands.hpp"
#include "common/support/format.hpp"

namespace ksweep::cli {
namespace {

std::string overview(const std::vector<Command>& commands) {
  std::vector<std::vector<std::string>> rows;
  for (const Command& command : commands)
    rows.push_back({command.name + " " + command.usage, command.summary});
  return "ksweep builds, checks and times GPU kernels over problem shapes and tuning configs.\n\n"
         "Usage: ksweep COMMAND [options]\n\n" +
         format_table(rows) + "\n'ksweep COMMAND --help' lists a command's options.\n";
}

std::string usage_of(const Command& command) {
  return fmt::format("ksweep {} {}", command.name, command.usage);
}

void check_operand_count(const Command& command, const std::vector<std::string>& operands) {
  const std::string usage = usage_of(command);
  const std::string names =
      command.usage.substr(0, std::min(command.usage.find(" -o "), command.usage.find(" -- ")));
  const std::size_t count = words(names).size();
  if (operands.size() < count && !names.starts_with('['))
    fail("too few arguments; usage: {}", usage);
  if (operands.size() > count && names.find("...") == std::string::npos)
    fail("unexpected argument '{}'; usage: {}", operands[count], usage);
}

int dispatch(const std::vector<std::string>& words) {
  std::vector<Command> commands;
  for (const auto make : {init_command,           run_command,           tune_command,
                          exec_command,           show_command,          replay_command,
                          shrink_command,         rebuild_command,       problems_command,
                          instances_command,      devices_command,       simulate_command,
                          analyze_command,        report_command,        compare_command,
                          shortlist_command,      import_command,        export_command,
                          library_build_command,  library_merge_command, library_lookup_command,
                          library_verify_command, serve_command})
    commands.push_back(make());
  if (words.empty()) fail("no command given\n\n{}", overview(commands));
  const int length = words.front() == "library" && words.size() > 1 ? 2 : 1;
  const std::string name = join(std::span(words.begin(), words.begin() + length), " ");
  if (const std::string& last = *(words.begin() + length - 1);
      last == "--help" || last == "-h" || last == "help" || name == "--version") {
    fmt::print("{}", name == "--version" ? "ksweep " + version() + "\n" : overview(commands));
    return kExitDone;
  }
  const Command* command = find_named(commands, name);
  if (command == nullptr) fail("unknown command '{}'; there are {}", name, names_of(commands));
  const Arguments arguments = parse_command(*command, words);
  if (!arguments.has("help")) return command->action(arguments);
  fmt::print("Usage: {}\n\n{}\n\n{}", usage_of(*command), command->summary,
             describe_options(command->options));
  return kExitDone;
}

}  // namespace

std::string version() { return KSWEEP_VERSION; }

Arguments parse_command(const Command& command, const std::vector<std::string>& words) {
  const auto after_name = words.begin() + std::ssize(ksweep::words(command.name));
  const auto end = command.usage.find("-- COMMAND") == std::string::npos
                       ? words.end()
                       : std::find(after_name, words.end(), "--");
  Arguments arguments = parse_arguments({after_name, end}, command.options);
  if (end != words.end()) {
    arguments.application.assign(end + 1, words.end());
    if (arguments.application.empty()) fail("name a command after --");
  }
  if (!arguments.has("help")) check_operand_count(command, arguments.operands);
  arguments.command = command.name;
  arguments.whole_command = "ksweep";
  for (const std::string& word : words) arguments.whole_command += " " + shell_quote(word);
  return arguments;
}

void try_print(std::FILE* stream, const std::string& text) {
  static_cast<void>(std::fputs(text.c_str(), stream));
}

void print_json(const Json& json) { fmt::print("{}\n", json_text(json)); }
void print_note(std::string_view message) {
  try_print(stderr, fmt::format("ksweep: {}\n", message));
}
void print_warning(std::string_view message) { print_note(fmt::format("warning: {}", message)); }
void print_error(std::string_view message) { print_note(fmt::format("error: {}", message)); }

}  // namespace ksweep::cli

int main(int argc, char** argv) try {
  const int status = ksweep::cli::dispatch({argv + 1, argv + argc});
  if (std::fflush(stdout) != 0 && errno != EPIPE) ksweep::fail_errno("cannot write the output");
  return status;
} catch (const std::exception& error) {
  ksweep::cli::print_error(error.what());
  return ksweep::cli::kExitBadInput;
}
