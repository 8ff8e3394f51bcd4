#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/expr/syntax.hpp"
#include "common/expr/value.hpp"

namespace ksweep {

/// Supplies the values of an expression's names, which parsing has resolved to numbered slots.
class Bindings {
 public:
  virtual ~Bindings() = default;
  virtual const Value& lookup(std::size_t slot) = 0;
};

/// An expression in a subset of Python, parsed once. Copies are cheap.
class Expression {
 public:
  /// `origin` is the text's location, such as `kernel.toml:12`, with which a syntax error starts.
  Expression(std::string text, std::string origin, const NameResolver& resolve);
  explicit Expression(Value constant = {}, std::string origin = {});

  [[nodiscard]] Value evaluate(Bindings& bindings) const;

  [[nodiscard]] const std::string& text() const { return parsed_->text; }
  [[nodiscard]] const std::string& origin() const { return parsed_->origin; }
  /// The distinct slots of the names that it uses.
  [[nodiscard]] const std::vector<std::size_t>& slots() const { return parsed_->slots; }

 private:
  struct Parsed {
    std::string text;
    std::string origin;
    std::vector<std::size_t> slots{};
    Syntax root{};
  };
  std::shared_ptr<const Parsed> parsed_;
};

/// Evaluates an expression outside any family, whose slots are indices into `slots`.
Value evaluate_with(const Expression& expression, std::span<const Value> slots);

}  // namespace ksweep
