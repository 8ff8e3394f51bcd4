#include "rank_worker/implementations/command/output_scanner.hpp"

#include <algorithm>

#include "common/support/text.hpp"

namespace ksweep::worker::command {
namespace {

/// A longer line is read as several.
constexpr std::size_t kLongestLine = 65536;
constexpr std::size_t kMatchKept = 300;
constexpr std::size_t kMostValueBytes = std::size_t{256} << 20U;

std::size_t offset(std::string_view part, std::string_view whole) {
  return static_cast<std::size_t>(part.data() - whole.data());
}

std::size_t line_start(std::string_view lines, std::size_t at) {
  return at == 0 ? 0 : lines.rfind('\n', at - 1) + 1;
}

std::size_t line_end(std::string_view lines, std::size_t at) {
  return std::min(lines.find('\n', at), lines.size());
}

}  // namespace

OutputScanner::OutputScanner(const Step& step, std::size_t most_values, Redactor redactor)
    : redactor_(std::move(redactor)), column_(step.reading.column), most_values_(most_values) {
  const OutputRules& reading = step.reading;
  const auto watch = [&](const VerdictRule& rule) {
    if (!rule.pattern.empty()) watches_.emplace(rule.pattern, WatchedPattern{Regex(rule.pattern)});
  };
  watch(reading.pass);
  std::ranges::for_each(reading.invalid, watch);
  std::ranges::for_each(reading.wrong, watch);
  if (!reading.values.empty()) value_.emplace(reading.values);
  if (!reading.section_end.empty()) {
    section_ = Regex::literal(step.section);
    section_end_.emplace(reading.section_end);
  }
}

void OutputScanner::add(std::string_view bytes) {
  const std::size_t before = unfinished_.size();
  unfinished_ += bytes;
  for (std::size_t at = before; (at = unfinished_.find('\r', at)) != std::string::npos;)
    unfinished_[at] = '\n';
  if (unfinished_.find('\n', before) != std::string::npos) {
    const std::size_t end = unfinished_.rfind('\n');
    take_lines(std::string_view(unfinished_).substr(0, end));
    unfinished_.erase(0, end + 1);
  }
  if (unfinished_.size() > kLongestLine) finish();
}

void OutputScanner::finish() {
  take_lines(unfinished_);
  unfinished_.clear();
}

void OutputScanner::add_matches(const OutputScanner& other) {
  for (auto& [text, watch] : watches_) {
    if (!watch.match) watch.match = other.match(text);
  }
  if (error_line_.empty()) error_line_ = other.error_line_;
}

const std::optional<std::string>& OutputScanner::match(const std::string& pattern) const {
  return watches_.at(pattern).match;
}

void OutputScanner::take_lines(std::string_view lines) {
  static const Regex error_line(R"((?i)error\b|\bassert|\bfault\b|exception)");
  const auto excerpt = [this, all = lines](std::string_view part) {
    return sanitize_output(trim(redactor_.redact(part.substr(0, 2 * kMatchKept), all)), kMatchKept);
  };
  blank_ = blank_ && trim(lines).empty();
  if (const auto found = error_line_.empty() ? error_line.find(lines) : std::nullopt) {
    const std::size_t start = line_start(lines, offset(found->whole, lines));
    error_line_ = excerpt(lines.substr(start, line_end(lines, start) - start));
  }
  lines = in_section(lines);
  if (lines.empty()) return;
  for (auto& [text, watch] : watches_) {
    if (const auto found = watch.match ? std::nullopt : watch.pattern.find(lines))
      watch.match = excerpt(found->whole);
  }
  take_values(lines);
  if (!column_.empty() && (position_ || lines.find(column_) != std::string_view::npos))
    take_column(lines);
}

std::string_view OutputScanner::in_section(std::string_view lines) {
  if (!section_end_) return lines;
  if (past_section_) return {};
  std::size_t from = 0;
  if (section_) {
    const auto start = section_->find(lines);
    if (!start) return {};
    section_.reset();
    lines.remove_prefix(line_start(lines, offset(start->whole, lines)));
    from = line_end(lines, 0) + 1;
  }
  const auto end = section_end_->find(lines, from);
  past_section_ = end.has_value();
  return end ? lines.substr(0, line_start(lines, offset(end->whole, lines))) : lines;
}

void OutputScanner::take_values(std::string_view lines) {
  for (std::size_t from = 0; value_ && !overflowed_;) {
    const auto found = value_->find(lines, from);
    if (!found) return;
    from = offset(found->whole, lines) + std::max<std::size_t>(found->whole.size(), 1);
    keep(found->value);
  }
}

void OutputScanner::take_column(std::string_view lines) {
  for (const std::string_view line : split(lines, '\n')) {
    if (trim(line).empty()) continue;
    const auto fields = split(line, ',');
    if (position_ && *position_ < fields.size()) keep(fields[*position_]);
    const auto heading = std::ranges::find(fields, column_, trim);
    position_.reset();
    if (heading != fields.end()) position_ = heading - fields.begin();
  }
}

void OutputScanner::keep(std::string_view value) {
  value_bytes_ += value.size();
  overflowed_ = values_.size() == most_values_ || value_bytes_ > kMostValueBytes;
  if (!overflowed_) values_.emplace_back(trim(value));
}

}  // namespace ksweep::worker::command
