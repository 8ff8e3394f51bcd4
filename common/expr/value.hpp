#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

namespace ksweep {

/// A parameter's value or an expression's result. As in Python, a boolean is also a number, and
/// numbers of different kinds compare by value. Accessors throw an Error on the wrong kind.
class Value {
 public:
  using List = std::vector<Value>;

  Value() = default;
  // These are not explicit, so that a plain value can be used wherever a Value is expected.
  Value(bool value) : held_(value) {}
  Value(int value) : held_(std::int64_t{value}) {}
  Value(std::int64_t value) : held_(value) {}
  Value(double value) : held_(value) {}
  Value(const char* text) : held_(std::string(text)) {}
  Value(std::string text) : held_(std::move(text)) {}
  static Value list(List items);

  [[nodiscard]] bool is_bool() const { return held_.index() == 0; }
  /// True for booleans too.
  [[nodiscard]] bool is_integer() const { return held_.index() <= 1; }
  [[nodiscard]] bool is_number() const { return held_.index() <= 2; }
  [[nodiscard]] bool is_text() const { return held_.index() == 3; }
  [[nodiscard]] bool is_list() const { return held_.index() == 4; }
  /// Whether it is an integer, or a floating-point number that equals one.
  [[nodiscard]] bool is_whole() const { return is_integer() || is_whole_real(); }

  [[nodiscard]] bool truthy() const;
  [[nodiscard]] std::int64_t integer() const {
    const auto* value = std::get_if<std::int64_t>(&held_);
    return value != nullptr ? *value : to_integer();
  }
  [[nodiscard]] double real() const;
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] const List& items() const;

  /// As typed on a command line: `f16`, `true`, `0.5`.
  [[nodiscard]] std::string str() const;
  /// The same, with text in quotes.
  [[nodiscard]] std::string repr() const;

  bool operator==(const Value& other) const;
  /// A stricter equality than `==`, which tells 1 from 1.0, and 0.0 from -0.0.
  [[nodiscard]] bool is_same(const Value& other) const {
    const auto* number = std::get_if<double>(&held_);
    return held_ == other.held_ &&
           (number == nullptr || std::signbit(*number) == std::signbit(other.real()));
  }

  static auto fields(auto& self) { return std::tie(self.held_); }

 private:
  [[nodiscard]] bool is_whole_real() const;
  [[nodiscard]] std::int64_t to_integer() const;

  std::variant<bool, std::int64_t, double, std::string, std::shared_ptr<const List>> held_;
};

}  // namespace ksweep
