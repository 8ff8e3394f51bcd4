#include "rank_worker/backends/command/perform.hpp"

#include <csignal>

#include "common/support/error.hpp"
#include "common/support/text.hpp"
#include "rank_worker/backends/command/verdict.hpp"

namespace ksweep::command {
namespace {

namespace fs = std::filesystem;
using Purpose = Script::Purpose;

constexpr int kMaxInterruptions = 2;
constexpr std::size_t kMostSamples = 1000;
constexpr std::size_t kMostInstances = 1'000'000;
constexpr std::uintmax_t kMostOutputBytes = std::uintmax_t{256} << 20U;

/// These come from a batch system or a user, and say nothing about the trial.
bool interrupted(const Ending& ending) {
  return ending.signal == SIGKILL || ending.signal == SIGTERM || ending.signal == SIGINT ||
         ending.signal == SIGUSR1;
}

/// Messages that differ only in the folder's name belong in one group.
std::string without_folder(std::string text, const Path& folder) {
  const std::string name = folder.string() + "/";
  for (std::size_t at = 0; (at = text.find(name, at)) != std::string::npos;)
    text.erase(at, name.size());
  return text;
}

class Performance {
 public:
  Performance(Runner& runner, const Script& script, const std::vector<std::string>& variables)
      : runner_(&runner), script_(&script), variables_(&variables) {}

  /// `last` is how the last program that ran has ended.
  Performed run(Ending& last) const {
    Performed result;
    for (const Step& step : script_->steps) {
      result = run_step(step, last);
      Outcome& outcome = result.outcome;
      if (is_failure(outcome.status)) {
        outcome.message +=
            "\n$ " + printable(command_line(step), 4000) + "\n" + printable(runner_->tail(), 4000);
      }
      outcome.message = without_folder(std::string(trim(outcome.message)), runner_->folder());
      if (outcome.status != Status::pass) return result;
    }
    for (const std::string& name : script_->outputs) {
      const Path file = runner_->folder() / name;
      if (!fs::is_regular_file(file)) return {{Status::build_error, "the build made no " + name}};
      if (fs::file_size(file) > kMostOutputBytes)
        return {{Status::build_error, "the output " + name + " is over 256 MiB"}};
      result.outputs.push_back({name, read_file(file)});
    }
    return result;
  }

 private:
  Performed run_step(const Step& step, Ending& ending) const {
    const bool lists = script_->purpose == Purpose::list;
    Transcript transcript(step, lists ? kMostInstances : kMostSamples);
    const Runner::Reader output = [&](std::string_view bytes) { transcript.add(bytes); };
    // A warning is not an instance.
    const Runner::Reader errors = lists ? [](std::string_view) {} : Runner::Reader();
    std::vector<std::string> command = step.arguments;
    auto program = find_program(command.front(), runner_->folder());
    if (!program) program = find_program(command.front(), script_->home);
    if (program) command.front() = *program;
    std::vector<std::string> variables = *variables_;
    variables.insert(variables.end(), step.variables.begin(), step.variables.end());
    try {
      ending = runner_->run(command, variables, output, errors);
    } catch (const Error& error) {
      return {{script_->purpose == Purpose::run ? Status::crash : Status::build_error,
               printable(error.what(), 600)}};
    }
    transcript.finish();
    Performed result{judge(step, script_->purpose, ending, transcript)};
    if (lists) result.instances = transcript.values();
    return result;
  }

  Runner* runner_;
  const Script* script_;
  const std::vector<std::string>* variables_;
};

}  // namespace

Performed perform(Runner& runner, const ScriptRequest& request,
                  const std::vector<std::string>& variables) {
  for (int interruptions = 0;; ++interruptions) {
    runner.empty_folder();
    for (const auto& [name, bytes] : request.files) {
      const Path file = runner.folder() / Path(name).filename();
      write_file(file, bytes);
      fs::permissions(file, fs::perms::owner_all);
    }
    Ending last;
    Performed result = Performance(runner, request.script, variables).run(last);
    if (interrupted(last) && interruptions < kMaxInterruptions) continue;
    runner.empty_folder();
    return result;
  }
}

}  // namespace ksweep::command
