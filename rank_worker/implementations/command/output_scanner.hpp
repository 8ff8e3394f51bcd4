#pragma once

#include <map>

#include "common/family/command_plan.hpp"
#include "common/support/redactor.hpp"
#include "common/support/regex.hpp"

namespace ksweep::worker::command {

/// Reads a program's output as it comes, however long, and keeps only what a step's patterns find.
class OutputScanner {
 public:
  /// It keeps at most so many of the step's values. Patterns see the output as it is, but the
  /// matches and the complaint are kept redacted.
  OutputScanner(const Step& step, std::size_t most_values, Redactor redactor = {});

  void add(std::string_view bytes);
  /// Takes in a last line that has no end.
  void finish();

  [[nodiscard]] bool blank() const { return blank_; }
  /// The step has no section, or it was found.
  [[nodiscard]] bool found_section() const { return !section_; }
  /// The first match of a pattern of the step's signs.
  [[nodiscard]] const std::optional<std::string>& match(const std::string& pattern) const;
  /// The first line that speaks of an error; empty if none does.
  [[nodiscard]] const std::string& error_line() const { return error_line_; }
  [[nodiscard]] const std::vector<std::string>& values() const { return values_; }
  [[nodiscard]] const Redactor& redactor() const { return redactor_; }
  /// There were more values than it keeps.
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
  std::optional<Regex> section_;  ///< Until it is found.
  std::optional<Regex> section_end_, value_;
  std::string column_;
  std::optional<std::size_t> position_;  ///< Of the column, if the last line had its heading.
  bool past_section_ = false;
  std::size_t most_values_;
  std::size_t value_bytes_ = 0;
  std::vector<std::string> values_;
  std::string unfinished_, error_line_;
  bool blank_ = true;
  bool overflowed_ = false;
};

}  // namespace ksweep::worker::command
