#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ksweep {

/// Hides secrets in stored or printed text, by replacing variables' values with their names.
class Redactor {
 public:
  /// Replaces the value, and each of its lines, with `$NAME`. A value shorter than four bytes is
  /// replaced only where it is a whole word.
  void add_variable(const std::string& name, std::string_view value);
  /// Also replaces the value's escaped forms, and those parts of it that ordinary text lacks.
  void add_parts(const std::string& name, std::string_view value);
  /// Adds the variables of this process's environment that may hold secrets.
  void add_environment();
  /// Adds a rule. Of two texts that start at the same place the longer wins, and then the earlier.
  void add(std::string text, std::string replacement);

  [[nodiscard]] std::string redact(std::string_view text) const { return redact(text, text); }
  /// Redacts `part`, which lies within `whole`. A value that crosses its edge is replaced too.
  [[nodiscard]] std::string redact(std::string_view part, std::string_view whole) const;
  /// How many bytes of `whole` are needed on each side of `part`.
  [[nodiscard]] std::size_t longest() const { return longest_; }

 private:
  struct Rule {
    std::string text, replacement;
  };
  std::vector<Rule> rules_;
  std::size_t longest_ = 0;
};

}  // namespace ksweep
