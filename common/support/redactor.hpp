#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ksweep {

/// Replaces values of the environment by their variables' names, in text that is to be kept or
/// shown.
class Redactor {
 public:
  /// The value, and each line of it, becomes `$NAME`. One of under four bytes does so only where it
  /// stands as a word of its own.
  void add_variable(const std::string& name, std::string_view value);
  /// So do the value's escaped forms, and those parts of it that ordinary text would not hold.
  void add_parts(const std::string& name, std::string_view value);
  /// Adds what may be a secret among the variables that this process has inherited.
  void add_environment();
  /// Of two texts that start at one place the longer is replaced, and of two equal ones the first.
  void add(std::string text, std::string replacement);

  [[nodiscard]] std::string redact(std::string_view text) const { return redact(text, text); }
  /// `part` lies within `whole`. A value that it cuts through is replaced too.
  [[nodiscard]] std::string redact(std::string_view part, std::string_view whole) const;
  /// How much of `whole` it needs on either side of `part`.
  [[nodiscard]] std::size_t longest() const { return longest_; }

 private:
  struct Rule {
    std::string text, replacement;
  };
  std::vector<Rule> rules_;
  std::size_t longest_ = 0;
};

}  // namespace ksweep
