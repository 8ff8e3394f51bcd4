#include "common/expr/expression.hpp"

#include <array>

#include "tests/fuzz/fuzzer.hpp"

void ksweep::try_input(const std::string& text) {
  static const std::array<Value, 6> values{64,   INT64_MIN, 0.5,
                                           true, "f16",     Value::list({1, "a", 2.5})};
  const Expression expression(text, "input", [](std::string_view name) {
    return static_cast<unsigned char>(name.front()) % values.size();
  });
  static_cast<void>(evaluate_with(expression, values).repr());
}
