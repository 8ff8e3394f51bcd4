#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/model/sweep.hpp"

namespace ksweep {

struct NamedValue {
  std::string name;
  Value value;
};

/// A problem as a list gives it. Parameters that it leaves out take the family's values.
struct ListedProblem {
  std::string family;
  std::vector<NamedValue> values;
  std::uint64_t count = 1;
  std::string origin{};  ///< `file:line` of its first call.
};

/// A well-formed line that asks for something ksweep cannot run.
struct Unsupported {
  std::string reason;
};

/// A line may stand for several problems, of which ksweep can run only some.
struct LineContent {
  LineContent() = default;
  // Not explicit: most readers give one or the other.
  LineContent(std::vector<ListedProblem> all) : problems(std::move(all)) {}
  LineContent(Unsupported all) : skipped{std::move(all.reason)} {}

  void skip(Unsupported part);

  std::vector<ListedProblem> problems;
  std::vector<std::string> skipped;  ///< Distinct reasons.
};

struct SkippedLines {
  std::string reason;
  std::uint64_t count = 0;
  std::string origin;   ///< Of the first.
  bool partly = false;  ///< Their other problems were read.

  [[nodiscard]] std::string describe() const;
};

struct ProblemList {
  std::vector<ListedProblem> problems;  ///< Equal ones are merged, and their counts added.
  std::vector<SkippedLines> skipped;
};

/// Throws on a malformed line, and on a file that holds no problem.
ProblemList read_problem_lists(const std::vector<NamedText>& files);

/// Any family that has the problem's parameters can run it, whatever its name.
Pinned pin(const ListedProblem& problem, const Family& family);

}  // namespace ksweep
