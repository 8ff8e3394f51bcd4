#include "common/expr/syntax.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <string>
#include <utility>

#include "common/support/error.hpp"
#include "common/support/format.hpp"
#include "common/support/parse.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

using Kind = Syntax::Kind;

constexpr std::size_t kMaxExpressionLength = 65536;
constexpr int kMaxDepth = 100;

/// The length of the name, number, quoted text or operator that `text` starts with.
std::size_t token_length(std::string_view text) {
  const char first = text.front();
  if (first == '\'' || first == '"') {
    const std::size_t end = text.find(first, 1);
    if (end == std::string_view::npos) fail("a quote is not closed");
    return end + 1;
  }
  const bool number = is_digit(first) || first == '.';
  std::size_t length = 0;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    const bool exponent_sign = number && (c == '+' || c == '-') && !text.starts_with("0x") &&
                               (text[length - 1] == 'e' || text[length - 1] == 'E');
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '_' && c != '.' && !exponent_sign)
      break;
  }
  if (length > 0) return length;
  if (text.starts_with("&&") || text.starts_with("||")) fail("write 'and' and 'or', not && and ||");
  if (static_cast<unsigned char>(first) >= 0x80) fail("a character outside ASCII");
  return text.size() > 1 && find_named(binary_operators(), text.substr(0, 2)) != nullptr ? 2 : 1;
}

Value parse_literal(std::string_view token) {
  std::string digits(token);
  std::erase(digits, '_');
  const std::string_view view = digits;
  if (view.starts_with("0x")) {
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(view.begin() + 2, view.end(), value, 16);
    if (error == std::errc{} && end == view.end()) return value;
  } else if (std::ranges::all_of(digits, is_digit)) {
    if (const auto value = parse_integer(digits)) return *value;
  } else if (const auto value = parse_real(digits)) {
    return *value;
  }
  fail("'{}' is not a number of at most 64 bits", token);
}

Syntax constant(Value value) { return {.value = std::move(value)}; }

Syntax combine(std::string_view name, Syntax left, Syntax right) {
  Syntax node{.kind = Kind::chain, .operators = {find_named(binary_operators(), name)}};
  node.operands.push_back(std::move(left));
  node.operands.push_back(std::move(right));
  return node;
}

/// Recursive descent over Python's grammar. Runs of one operator are flat, so only brackets and
/// prefix operators add depth.
class Parser {
 public:
  Parser(std::string_view text, const NameResolver& resolve) : rest_(text), resolve_(&resolve) {
    advance();
  }

  Syntax whole() {
    Syntax node = choice();
    if (!token_.empty()) fail("unexpected '{}'", token_);
    return node;
  }

 private:
  std::string_view advance() {
    rest_ = trim(rest_);
    const std::string_view next = rest_.substr(0, rest_.empty() ? 0 : token_length(rest_));
    rest_.remove_prefix(next.size());
    return std::exchange(token_, next);
  }

  bool accept(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }

  void expect(std::string_view token) {
    if (accept(token)) return;
    if (token_.empty()) fail("expected '{}' at the end", token);
    fail("expected '{}' before '{}'", token, token_);
  }

  Syntax nested(Syntax (Parser::*rule)()) {
    if (++depth_ > kMaxDepth) fail("nested more than {} deep", kMaxDepth);
    Syntax node = (this->*rule)();
    --depth_;
    return node;
  }

  Syntax choice() {
    Syntax first = disjunction();
    if (!accept("if")) return first;
    Syntax node{.kind = Kind::choice};
    node.operands.push_back(std::move(first));
    node.operands.push_back(disjunction());
    expect("else");
    node.operands.push_back(nested(&Parser::choice));
    return node;
  }

  Syntax logical(Kind kind, std::string_view word, Syntax (Parser::*operand)()) {
    Syntax node{.kind = kind};
    do {
      node.operands.push_back((this->*operand)());
    } while (accept(word));
    return collapsed(std::move(node));
  }

  Syntax disjunction() { return logical(Kind::disjunction, "or", &Parser::conjunction); }
  Syntax conjunction() { return logical(Kind::conjunction, "and", &Parser::negation); }

  Syntax negation() {
    if (!accept("not")) return binary(Precedence::comparison);
    Syntax node{.kind = Kind::negation};
    node.operands.push_back(nested(&Parser::negation));
    return node;
  }

  Syntax binary(Precedence level) {
    if (level == Precedence::exponent) return unary();
    Syntax node{.kind = level == Precedence::comparison ? Kind::comparison : Kind::chain};
    while (true) {
      node.operands.push_back(binary(static_cast<Precedence>(static_cast<int>(level) + 1)));
      const auto* next = find_named(binary_operators(), token_ == "not" ? "not in" : token_);
      if (next == nullptr || next->precedence != level) return collapsed(std::move(node));
      if (advance() == "not") expect("in");
      node.operators.push_back(next);
    }
  }

  Syntax unary() {
    if (accept("-")) return combine("-", constant(0), nested(&Parser::unary));
    if (accept("+")) return combine("+", constant(0), nested(&Parser::unary));
    if (accept("~")) return combine("^", constant(-1), nested(&Parser::unary));
    Syntax base = subscripted();
    if (!accept("**")) return base;
    return combine("**", std::move(base), nested(&Parser::unary));
  }

  Syntax subscripted() {
    Syntax node{.kind = Kind::chain};
    node.operands.push_back(atom());
    while (accept("[")) {
      node.operators.push_back(find_named(binary_operators(), "["));
      node.operands.push_back(nested(&Parser::choice));
      expect("]");
    }
    return collapsed(std::move(node));
  }

  Syntax atom() {
    if (token_.empty()) fail("a value is missing at the end");
    const std::string_view token = advance();
    const char first = token.front();
    if (first == '(') return bracketed(")");
    if (first == '[') {
      const auto variable = variable_ahead();
      return variable ? comprehension(*variable) : bracketed("]");
    }
    if (first == '\'' || first == '"') {
      if (token.find('\\') != std::string_view::npos) fail("text cannot hold a backslash");
      return constant(std::string(token.substr(1, token.size() - 2)));
    }
    if (is_digit(first) || first == '.') return constant(parse_literal(token));
    if (token == "True" || token == "False") return constant(token == "True");
    if (!is_identifier(token.substr(0, 1))) fail("unexpected '{}'", token);
    if (accept("(")) return call(token);
    for (std::size_t i = variables_.size(); i-- > 0;) {
      if (variables_[i] == token) return {.kind = Kind::variable, .slot = i};
    }
    return {.kind = Kind::name, .slot = (*resolve_)(token)};
  }

  /// Looks ahead for a comprehension's variable, since the item before `for` may already use it.
  [[nodiscard]] std::optional<std::string_view> variable_ahead() const {
    Parser lookahead = *this;
    for (int depth = 0; !lookahead.token_.empty() && depth >= 0 && depth <= kMaxDepth;) {
      const std::string_view token = lookahead.advance();
      if (token == "[" || token == "(") ++depth;
      if (token == "]" || token == ")") --depth;
      if (depth == 0 && token == ",") break;
      if (depth == 0 && token == "for") return lookahead.token_;
    }
    return std::nullopt;
  }

  Syntax comprehension(std::string_view variable) {
    if (!is_identifier(variable)) fail("expected a name after 'for'");
    Syntax node{.kind = Kind::comprehension};
    variables_.push_back(variable);
    node.operands.push_back(nested(&Parser::choice));
    variables_.pop_back();
    for (const std::string_view word : {std::string_view("for"), variable, std::string_view("in")})
      expect(word);
    node.operands.push_back(nested(&Parser::disjunction));
    variables_.push_back(variable);
    if (accept("if")) node.operands.push_back(nested(&Parser::disjunction));
    variables_.pop_back();
    expect("]");
    return node;
  }

  /// Reads items up to `close`, and returns whether there was a comma.
  bool read_items(std::string_view close, std::vector<Syntax>& items) {
    bool comma = false;
    while (token_ != close) {
      items.push_back(nested(&Parser::choice));
      if (!accept(",")) break;
      comma = true;
    }
    expect(close);
    return comma;
  }

  Syntax bracketed(std::string_view close) {
    Syntax node{.kind = Kind::list};
    if (!read_items(close, node.operands) && close == ")") return collapsed(std::move(node));
    Value::List items;
    for (const Syntax& item : node.operands) {
      if (item.kind != Kind::constant) return node;
      items.push_back(item.value);
    }
    return constant(Value::list(std::move(items)));
  }

  Syntax call(std::string_view name) {
    Syntax node{.kind = Kind::call, .function = find_named(functions(), name)};
    if (node.function == nullptr) {
      fail("unknown function '{}'; there are {}", name, names_of(functions()));
    }
    read_items(")", node.operands);
    const std::size_t count = node.operands.size();
    if (count < node.function->least_arguments || count > node.function->most_arguments) {
      fail("{} does not take {}", name, pluralize(count, "argument"));
    }
    return node;
  }

  static Syntax collapsed(Syntax node) {
    if (node.operands.size() == 1) return std::move(node.operands.front());
    return node;
  }

  std::string_view rest_;
  std::string_view token_;
  const NameResolver* resolve_;
  int depth_ = 0;
  std::vector<std::string_view> variables_;  ///< Those of the enclosing comprehensions.
};

}  // namespace

Syntax parse_syntax(std::string_view text, const NameResolver& resolve) {
  if (text.size() > kMaxExpressionLength) fail("longer than {} characters", kMaxExpressionLength);
  return Parser(text, resolve).whole();
}

}  // namespace ksweep
