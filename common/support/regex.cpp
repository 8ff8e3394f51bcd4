#include "common/support/regex.hpp"

#include <re2/re2.h>

#include <array>

#include "common/support/error.hpp"

namespace ksweep {

Regex::Regex(const std::string& expression) {
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  options.set_never_nl(true);
  if (const RE2 plain(expression, options); !plain.ok())
    fail("not a valid pattern: {}", plain.error());
  compiled_ = std::make_shared<const RE2>("(?m)" + expression, options);
}

Regex Regex::literal(const std::string& text) {
  return Regex(R"((?:^|\W))" + RE2::QuoteMeta(text) + R"((?:\W|$))");
}

std::optional<Regex::Match> Regex::find(std::string_view lines, std::size_t from) const {
  std::array<re2::StringPiece, 2> parts;
  const int count = compiled_->NumberOfCapturingGroups() > 0 ? 2 : 1;
  if (from > lines.size() || !compiled_->Match({lines.data(), lines.size()}, from, lines.size(),
                                               RE2::UNANCHORED, parts.data(), count))
    return std::nullopt;
  const re2::StringPiece& value = count == 2 ? parts[1] : parts[0];
  return Match{{parts[0].data(), parts[0].size()}, {value.data(), value.size()}};
}

std::vector<std::string_view> Regex::find_all(std::string_view lines) const {
  std::vector<std::string_view> values;
  for (std::size_t from = 0; const auto found = find(lines, from);) {
    values.push_back(found->value);
    from = static_cast<std::size_t>(found->whole.data() - lines.data()) + found->whole.size();
  }
  return values;
}

}  // namespace ksweep
