#pragma once

#include <map>

#include "common/family/command_plan.hpp"
#include "common/support/redactor.hpp"
#include "common/support/regex.hpp"

namespace ksweep::worker::command {

/// Reads a program's output as it comes, however long, and keeps only what a step's patterns find.
class OutputScanner {
 public:
  /// It keeps at most `most_values` values. Patterns see the raw output, but the matches and the
  /// error line are kept redacted.
  OutputScanner(const Step& step, std::size_t most_values, Redactor redactor = {});

  void add(std::string_view bytes);
  /// Reads a last line that has no line break.
  void finish();
  /// Takes over the matches and the error line of a scanner for the same step, but not its values.
  void add_matches(const OutputScanner& other);

  [[nodiscard]] bool blank() const { return blank_; }
  /// Whether the step's section was found, or it has none.
  [[nodiscard]] bool found_section() const { return !section_; }
  /// The first match of one of the step's verdict patterns.
  [[nodiscard]] const std::optional<std::string>& match(const std::string& pattern) const;
  /// The first line that mentions an error; empty if none does.
  [[nodiscard]] const std::string& error_line() const { return error_line_; }
  [[nodiscard]] const std::vector<std::string>& values() const { return values_; }
  [[nodiscard]] const Redactor& redactor() const { return redactor_; }
  /// Whether there were more values than it keeps.
  [[nodiscard]] bool overflowed() const { return overflowed_; }

 private:
  struct WatchedPattern {
    Regex pattern;
    std::optional<std::string> match{};
  };

  void take_lines(std::string_view lines);
  std::string_view in_section(std::string_view lines);
  void take_values(std::string_view lines);
  void take_column(std::string_view lines);
  void keep(std::string_view value);

  Redactor redactor_;
  std::map<std::string, WatchedPattern> watches_;
  std::optional<Regex> section_;  ///< Reset once the section is found.
  std::optional<Regex> section_end_, value_;
  std::string column_;
  std::optional<std::size_t> position_;  ///< The column's index, if the last line had its heading.
  bool past_section_ = false;
  std::size_t most_values_;
  std::size_t value_bytes_ = 0;
  std::vector<std::string> values_;
  std::string unfinished_, error_line_;
  bool blank_ = true;
  bool overflowed_ = false;
};

}  // namespace ksweep::worker::command
