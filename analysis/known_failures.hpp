#pragma once

// The failures that a team has accepted, so that only others fail a job. A line of their list is
//
//     [FAMILY:] [STATUS[, STATUS...]] ["TEXT"] [when CONDITION]  [# NOTE]

#include <optional>
#include <vector>

#include "analysis/families.hpp"

namespace ksweep {

/// One line of a list. A part that the line leaves out accepts anything.
struct KnownFailure {
  std::string origin;  ///< `file:line`.
  std::string line;    ///< Without its note.
  std::string note{};
  std::string family{};
  std::vector<Status> statuses{};
  std::string text{};  ///< A part of the message.
  /// For each family that the line applies to. It is empty if the line is for another sweep.
  std::map<std::string, Expression> conditions{};
};

/// Replaces the lists among a run's inputs with these files. Throws on a line that is malformed or
/// has a name that none of the families knows.
void set_known_lists(std::vector<NamedText>& inputs, const std::vector<std::string>& paths,
                     const std::map<std::string, Family>& families);

/// The lists of a result file's last run, applied to its trials.
class KnownFailures {
 public:
  /// What the trials say about one line.
  struct Finding {
    const KnownFailure* known;
    std::size_t failures = 0;
    std::size_t passes = 0;  ///< Those that meet its condition.
    std::string trouble{};   ///< Why the condition could not be evaluated for some trial.
    /// Most such trials pass, and the others are failures of lines that are not gone.
    bool is_gone = false;

    /// `still fails`, `gone` or `not reached`.
    [[nodiscard]] std::string_view state() const;
    /// The state with its evidence.
    [[nodiscard]] std::string describe() const;
  };

  explicit KnownFailures(const Results& results);

  /// Whether the run had a list, even an empty one.
  [[nodiscard]] bool given() const { return metrics_.has_value(); }
  /// The first line that accepts the record. Null if none does, or if the record is no failure.
  const KnownFailure* accepting(const Record& record);
  /// The number of failures that some line accepts.
  std::size_t count();
  /// One for each line that applies to a family of the file.
  std::vector<Finding> findings();
  [[nodiscard]] std::size_t lines() const { return lines_.size(); }

 private:
  bool meets(const KnownFailure& known, const Record& record, std::string& trouble);

  const Results* results_;
  std::optional<Metrics> metrics_;
  std::vector<KnownFailure> lines_;
};

/// A line that accepts the failures in these rows, which are alike and all meet the terms.
std::string known_line_for(const Results& results, std::span<const std::size_t> rows,
                           std::span<const std::string> terms);

}  // namespace ksweep
