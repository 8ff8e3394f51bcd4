#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "common/family/scope.hpp"
#include "common/sweep/sweep.hpp"
#include "results/untuned_share.hpp"

namespace ksweep::interop {

/// A problem as a list gives it. Parameters that it leaves out take the family's values.
struct ListedProblem {
  std::string family;
  std::vector<NamedValue> values;
  std::uint64_t count = 1;
  std::string origin{};  ///< `file:line` of its first call.
};

/// Calls that ksweep cannot tune, since no problem of a family computes the same.
struct Unsupported {
  std::string reason;
  std::uint64_t calls = 1;
  double flops = NAN;  ///< Of all the calls; NaN if the line does not tell.
};

/// A line that stands for no work.
struct NoCall {
  std::string reason;
};

inline constexpr const char* kOtherOutput = "not a problem line";

/// A line may stand for several problems, of which ksweep can run only some.
struct LineContent {
  /// Against a line as its library logs it; `other` if it is laid out in another way.
  enum class Ending : unsigned char { other, early, as_logged };

  LineContent() = default;
  // Not explicit: most readers give one or the other.
  LineContent(std::vector<ListedProblem> all) : problems(std::move(all)) {}
  LineContent(Unsupported all) : skipped{std::move(all)} {}
  LineContent(NoCall line) : skipped{{std::move(line.reason), 0}} {}

  void skip(Unsupported part);

  std::vector<ListedProblem> problems;
  std::vector<Unsupported> skipped;  ///< Their reasons differ.
  std::vector<std::string> notes;    ///< What was assumed where the line does not say.
  std::string fault;                 ///< Why it could not be read.
  Ending ending = Ending::other;
};

/// Lines that were not read as they stand.
struct SkippedLines {
  enum class Kind : unsigned char { whole, part, torn, changed, problems };
  std::string reason;
  std::uint64_t count = 0;  ///< Of lines, unless the kind is `problems`.
  std::string origin;       ///< Of the first.
  Kind kind = Kind::whole;

  [[nodiscard]] std::string describe() const;
};

struct ProblemList {
  std::vector<ListedProblem> problems;  ///< Equal ones are merged, and their counts added.
  std::vector<SkippedLines> skipped;
  std::vector<UntunedCalls> untuned;
};

/// Throws the error for logs all of whose calls are left untuned.
[[noreturn]] void fail_without_problems(std::span<const UntunedCalls> untuned);

/// Reads logs and lists, in any mix of formats. Throws on a file that holds no call, and on a
/// malformed line in a file that is no log.
ProblemList read_problem_files(std::span<const std::string> paths);
ProblemList read_problem_lists(const std::vector<NamedText>& files);

/// Any family that has the problem's parameters can run it, whatever its name.
PartialPoint pin(const ListedProblem& problem, const Sweep& sweep);

/// Sets `scope` to the problem, with the sweep's first value for each parameter that it leaves out.
/// False if the sweep is narrowed to other values.
bool complete(const ListedProblem& problem, const Sweep& sweep, Scope& scope);

}  // namespace ksweep::interop
