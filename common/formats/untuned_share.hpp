#pragma once

#include "common/formats/json.hpp"
#include "common/formats/problem_list.hpp"

namespace ksweep {

/// How much of the logs' work is left untuned, and why.
class UntunedShare {
 public:
  /// Starts with the calls that gave no problem.
  explicit UntunedShare(std::vector<UntunedCalls> skipped);

  /// Counts the calls of a problem, with the FLOPs of them all. The reason is empty if it is tuned.
  void add_problem(double calls, double flops, const std::string& why_untuned = {});

  [[nodiscard]] bool empty() const { return groups_.empty(); }
  /// One line, without its end.
  [[nodiscard]] std::string headline() const;
  /// The headline and a row for each reason, after an empty line; nothing if all is tuned.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] Json json() const;

  /// As one of a run's inputs, for its result file. The tuned problems are not part of it.
  [[nodiscard]] NamedText as_input() const;
  /// Nothing if the run stored none.
  static std::optional<UntunedShare> from_inputs(const std::vector<NamedText>& inputs);

 private:
  [[nodiscard]] UntunedCalls untuned() const;

  std::vector<UntunedCalls> groups_;
  UntunedCalls tuned_;
};

}  // namespace ksweep
