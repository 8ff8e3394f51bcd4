#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace ksweep {

/// A regular expression (RE2) over lines of bytes. No match spans two lines, and a search takes
/// time linear in the text, whatever a program has printed.
class Regex {
 public:
  struct Match {
    std::string_view whole;
    std::string_view value;  ///< The first group, or the whole if there is none.
  };

  /// Throws an Error on bad syntax.
  explicit Regex(const std::string& expression);
  /// Matches this text where it is not part of a longer word.
  static Regex literal(const std::string& text);

  [[nodiscard]] std::optional<Match> find(std::string_view lines, std::size_t from = 0) const;
  /// The value of each match, from left to right. The expression must not match an empty text.
  [[nodiscard]] std::vector<std::string_view> find_all(std::string_view lines) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace ksweep
