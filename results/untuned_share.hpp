#pragma once

#include "common/family/family.hpp"
#include "common/json/json.hpp"

namespace ksweep {

/// All the calls that are left untuned for one reason.
struct UntunedCalls {
  std::string reason;
  std::string origin{};  ///< `file:line` of the first; empty if the lines are not known.
  double calls = 0;
  double flops = 0;
  double unsized_calls = 0;  ///< Those whose FLOPs are not known, and so are not in `flops`.

  /// `their_flops` is the sum over the calls, or NaN.
  void add(double more_calls, double their_flops);
};

/// How much of the logs' work is left untuned, and why.
class UntunedShare {
 public:
  /// Starts with the calls from which no problem could be made.
  explicit UntunedShare(std::vector<UntunedCalls> skipped);

  /// Counts the calls of a problem, with the FLOPs of them all. The reason is empty if it is tuned.
  void add_problem(double calls, double flops, const std::string& why_untuned = {});

  [[nodiscard]] bool empty() const { return groups_.empty(); }
  /// A summary in one line, without a newline.
  [[nodiscard]] std::string headline() const;
  /// The headline and a row for each reason, after an empty line; nothing if all is tuned.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] Json json() const;

  /// The untuned calls as one of a run's inputs, so that the result file stores them.
  [[nodiscard]] NamedText as_input() const;
  /// Reads back what `as_input` stored; nothing if the run stored none.
  static std::optional<UntunedShare> from_inputs(const std::vector<NamedText>& inputs);

 private:
  [[nodiscard]] UntunedCalls untuned() const;

  std::vector<UntunedCalls> groups_;
  UntunedCalls tuned_;
};

}  // namespace ksweep
