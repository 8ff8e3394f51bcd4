#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "common/family/scope.hpp"
#include "common/sweep/sweep.hpp"
#include "results/untuned_share.hpp"

namespace ksweep::interop {

/// A problem as a log or list gives it. Parameters that it omits take the family's values.
struct ListedProblem {
  std::string family;
  std::vector<NamedValue> values;
  std::uint64_t count = 1;
  std::string origin{};  ///< `file:line` of its first call.
  std::string ran{};     ///< `LIBRARY:ALGORITHM`, if it is known what the first call ran.
};

/// Calls that ksweep cannot tune, since no family has a problem that computes the same.
struct Unsupported {
  std::string reason;
  std::uint64_t calls = 1;
  double flops = NAN;  ///< The total of the calls; NaN if the line does not give it.
};

/// A line that describes no call.
struct NoCall {
  std::string reason;
};

inline constexpr const char* kOtherOutput = "not a problem line";

/// What a reader found in one line: any number of problems, and of calls that cannot be tuned.
struct LineContent {
  /// How the line compares with one that its library logs: it stops `early`, it is complete, or it
  /// has some `other` layout. This tells torn lines from short ones that people wrote.
  enum class Ending : unsigned char { other, early, as_logged };

  LineContent() = default;
  // These are not explicit, so that a reader can return any one of them.
  LineContent(std::vector<ListedProblem> all) : problems(std::move(all)) {}
  LineContent(Unsupported all) : skipped{std::move(all)} {}
  LineContent(NoCall line) : skipped{{std::move(line.reason), 0}} {}

  void skip(Unsupported part);
  /// Turns the problems into untuned calls: all of them, or only those with this input type.
  void skip_problems(const std::string& reason, std::string_view type = {});

  std::vector<ListedProblem> problems;
  std::vector<Unsupported> skipped;  ///< One entry for each reason.
  std::string library;               ///< `NAME=PATH`, if the line names the application's library.
  std::vector<std::string> notes;    ///< Warnings of what was assumed where the line is silent.
  std::string fault;                 ///< Why the line could not be read, if so.
  Ending ending = Ending::other;
};

/// A warning about the lines that were skipped or adjusted for one reason.
struct SkippedLines {
  enum class Kind : unsigned char { whole, part, torn, changed, problems };
  std::string reason;
  std::uint64_t count = 0;  ///< Counts lines or, for `Kind::problems`, problems.
  std::string origin;       ///< `file:line` of the first.
  Kind kind = Kind::whole;

  [[nodiscard]] std::string describe() const;
};

struct ProblemList {
  std::vector<ListedProblem> problems;  ///< Equal ones are merged, and their counts added.
  std::vector<SkippedLines> skipped;
  std::vector<UntunedCalls> untuned;
  std::vector<std::string> libraries{};  ///< As `LineContent::library`.
};

/// Throws the error for logs in which no call can be tuned.
[[noreturn]] void fail_without_problems(std::span<const UntunedCalls> untuned);

/// Reads logs and lists, in any mix of formats. Throws on a file that holds no call, and on a
/// malformed line in a file that is no log.
ProblemList read_problem_files(std::span<const std::string> paths);

/// Fixes the problem's values in the sweep, whose family may be any that has those parameters.
PartialPoint pinned_values(const ListedProblem& problem, const Sweep& sweep);

/// Sets `scope` to the problem, with the sweep's first value for each parameter that it omits.
/// Returns false if the sweep is narrowed to other values.
bool fill_defaults(const ListedProblem& problem, const Sweep& sweep, Scope& scope);

/// ksweep's own problem lines, such as `gemm type=f16 m=64 n=64 k=8 calls=3`.
bool is_native_line(std::string_view line);
LineContent read_native_line(std::string_view line);
/// The other two kinds of line that the interposer writes: `untuned flops=N reason=TEXT`, and
/// `blas_library name=NAME version=VERSION path=PATH`.
bool is_interposer_line(std::string_view line);
LineContent read_interposer_line(std::string_view line);
/// The problem's line without its `ran` and `calls`.
std::string problem_words(const ListedProblem& problem);
std::string native_line(const ListedProblem& problem);

/// A built-in family whose problems logs can hold, loaded once; null for any other name.
const Family* listed_family(std::string_view name);
/// Makes a problem from parameters' names, or `calls`, and texts such as `True`, `1.0` or `FP16`.
/// If `why_untuned` gives a reason, the calls are counted as untuned instead.
LineContent read_named_values(const Family& family, const std::vector<NamedText>& given,
                              std::string why_untuned = {});
/// The operations of all the problem's calls, with the family's first value for what it omits.
double flops_of(const ListedProblem& problem);

}  // namespace ksweep::interop
