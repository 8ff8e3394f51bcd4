#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/family/family.hpp"

namespace ksweep {

/// A value of a TOML file with its file and line, for error messages.
struct TomlItem {
  enum class Kind : unsigned char { scalar, array, table };

  std::string name;    ///< Its key; for an element of an array, the array's.
  std::string origin;  ///< `file:line`.
  Kind kind = Kind::scalar;
  Value value{};
  std::vector<TomlItem> children{};  ///< In the order of the file.

  [[noreturn]] void reject(std::string_view cause) const;

  [[nodiscard]] const Value& scalar() const;
  [[nodiscard]] const std::string& text() const;
  /// An array's elements; any other item stands for an array of one.
  [[nodiscard]] std::vector<TomlItem> list() const;
  [[nodiscard]] const std::vector<TomlItem>& entries() const;

  void allow_only(std::initializer_list<std::string_view> keys) const;
  [[nodiscard]] const TomlItem* find(std::string_view key) const;
  [[nodiscard]] const TomlItem& at(std::string_view key) const;
  /// `list()` or `entries()` of a key's item; empty if the key is absent.
  [[nodiscard]] std::vector<TomlItem> list_at(std::string_view key) const;
  [[nodiscard]] std::vector<TomlItem> entries_at(std::string_view key) const;

  /// Parses text as an expression in the family's names. A number or a boolean is a constant.
  [[nodiscard]] Expression expression(const Family& family) const;
  /// Parses text with `{expressions}` in it. A command, which has a `manifest_dir`, may also name
  /// that folder and environment variables.
  [[nodiscard]] Template text_template(const Family& family,
                                       std::optional<std::string> manifest_dir = {}) const;
  /// The same for an option or a file's name, which may have braces of its own, as `-DV={1,2}` has.
  /// Unless some enclose a name, the text is taken as it is.
  [[nodiscard]] Template text_or_template(const Family& family) const;
  /// A list of 1 to `most` expressions.
  [[nodiscard]] std::vector<Expression> expressions(const Family& family, std::size_t most) const;
  /// The expression under a key of this table, if it has the key.
  [[nodiscard]] std::optional<Expression> expression_at(const Family& family,
                                                        std::string_view key) const;
  /// A word such as `f32` stands for itself; other text is an expression that gives such a word.
  [[nodiscard]] Expression word(const Family& family, bool (*is_word)(std::string_view),
                                std::string_view known) const;

  /// Calls `action`, and puts this item's place before the text of an Error from it.
  template <class Action>
  [[nodiscard]] auto located(Action action) const {
    try {
      return action();
    } catch (const std::runtime_error& error) {
      reject(error.what());
    }
  }
};

TomlItem parse_toml(const NamedText& file);

}  // namespace ksweep
