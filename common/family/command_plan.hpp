#pragma once

// A command family's steps with every expression evaluated: what to start, and how to read it.

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

namespace ksweep {

/// A condition on a program's output and exit status. Each part that is given must hold.
struct VerdictRule {
  std::string pattern{};
  std::vector<std::int64_t> exit_statuses{};

  static auto fields(auto& s) { return std::tie(s.pattern, s.exit_statuses); }
};

/// A shell uses these statuses for a program that could not start, or died of a signal.
inline bool tells_of_crash(std::int64_t exit_status) {
  return exit_status >= 126 && exit_status <= 192;
}

/// How to judge a program's output and exit status.
struct OutputRules {
  VerdictRule pass{};
  std::vector<VerdictRule> invalid{}, wrong{};
  std::string values{};  ///< The pattern that finds a run's times, or a listing's instances.
  std::string column{};  ///< Or the heading of the CSV column that holds the times.
  double unit_us = 1;
  std::string section_end{};

  static auto fields(auto& s) {
    return std::tie(s.pass, s.invalid, s.wrong, s.values, s.column, s.unit_us, s.section_end);
  }
};

struct Step {
  /// The step as messages show it, with `$NAME` in place of the value of a variable.
  struct Shown {
    std::string program{};
    std::string line{};  ///< The whole command, quoted for a shell.
    std::string section{};

    static auto fields(auto& s) { return std::tie(s.program, s.line, s.section); }
  };

  std::vector<std::string> arguments{};
  std::vector<std::string> variables{};  ///< `NAME=value`.
  /// If it is set, the output is read only from the line that contains it.
  std::string section{};
  OutputRules reading{};
  Shown shown{};

  static auto fields(auto& s) {
    return std::tie(s.arguments, s.variables, s.section, s.reading, s.shown);
  }
};

/// Steps that run in turn in one scratch folder.
struct Script {
  /// A `probe` is all the steps of one trial, and asks only whether their output can be read.
  enum class Purpose : std::uint8_t { list, applies, build, run, probe };
  struct Variable {
    std::string name, value;

    static auto fields(auto& s) { return std::tie(s.name, s.value); }
  };

  Purpose purpose = Purpose::run;
  std::vector<Step> steps{};
  std::vector<std::string> outputs{};  ///< The files that a build hands to the run.
  std::string home{};                  ///< The manifest's folder.
  /// The variables that the manifest names. No message may show their values.
  std::vector<Variable> environment{};
  /// The shell commands that made the files which the steps read. Messages show them.
  std::vector<std::string> earlier_lines{};

  static auto fields(auto& s) {
    return std::tie(s.purpose, s.steps, s.outputs, s.home, s.environment, s.earlier_lines);
  }
};

/// One trial's scripts. The first two may have no steps.
struct Scripts {
  Script applies, build, run;

  static auto fields(auto& s) { return std::tie(s.applies, s.build, s.run); }
};

}  // namespace ksweep
