#include "common/formats/logs/problem_reader.hpp"

#include <algorithm>
#include <cctype>

#include "common/support/error.hpp"
#include "common/support/hash.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kMaxLine = std::size_t{1} << 20U;
constexpr std::uint64_t kMostWrappedLines = 64;
constexpr std::size_t kMostKnown = 100'000;
constexpr std::string_view kOtherOutput = "not a problem line";

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// `-#` is a flag of MIOpenDriver, which a script may write as `-\#`.
std::string_view without_comment(std::string_view line) {
  for (std::size_t at = 0; (at = line.find('#', at)) != std::string_view::npos; ++at) {
    const std::string_view before = line.substr(0, at);
    if (!before.ends_with('-') && !before.ends_with("-\\")) return before;
  }
  return line;
}

/// What can matter of a record: no process id or time before it, and no address in it.
void append_essence(std::string_view lowered, std::size_t start, std::string& key) {
  std::ranges::remove_copy_if(lowered.substr(0, start), std::back_inserter(key), is_digit);
  for (std::string_view rest = lowered.substr(start); !rest.empty();) {
    const std::size_t x = rest.find('x');
    key += rest.substr(0, x);
    if (x == std::string_view::npos) break;
    const bool address = x > 1 && rest[x - 1] == '0' && (rest[x - 2] == '=' || rest[x - 2] == ',');
    rest.remove_prefix(x + 1);
    key += 'x';
    while (address && !rest.empty() && std::isxdigit(static_cast<unsigned char>(rest[0])) != 0)
      rest.remove_prefix(1);
  }
}

}  // namespace

void ProblemReader::begin(std::string name) {
  name_ = std::move(name);
  number_ = 0;
  table_.reset();
  known_.clear();
  after_return_ = has_problem_ = is_log_ = false;
  first_error_.clear();
  why_none_.clear();
}

void ProblemReader::feed(std::string_view piece) {
  if (number_ == 0 && unfinished_.empty()) {
    if (piece.starts_with("\xff\xfe") || piece.starts_with("\xfe\xff"))
      fail("{}: this is UTF-16 text; save it as UTF-8", name_);
    if (piece.starts_with("\xef\xbb\xbf")) piece.remove_prefix(3);
  }
  for (std::size_t feed = piece.find('\n'); !piece.empty();) {
    const std::size_t end = std::min(feed, piece.substr(0, feed).find('\r'));
    const std::string_view part = piece.substr(0, end);
    if (unfinished_.size() + part.size() > kMaxLine)
      fail("{}:{}: the line is longer than 1 MiB", name_, number_ + 1);
    const bool rest_of_crlf = std::exchange(after_return_, false) && feed == 0;
    if (end == std::string_view::npos) {
      unfinished_ += part;
      return;
    }
    if (!rest_of_crlf) take_line(unfinished_.empty() ? part : unfinished_ += part);
    unfinished_.clear();
    after_return_ = end != feed;
    piece.remove_prefix(end + 1);
    if (feed != std::string_view::npos) feed = end == feed ? piece.find('\n') : feed - end - 1;
  }
}

void ProblemReader::end(bool whole) {
  if (whole) take_line(unfinished_);
  unfinished_.clear();
  gather("");
  if (!whole) tally_.skip("the compressed file is cut short", {name_, number_ + 1});
  if (!is_log_ && !first_error_.empty()) throw Error(first_error_);
  if (!has_problem_) {
    fail("{}: no problem found{}; ksweep reads {}", name_,
         why_none_.empty() ? "" : " (" + why_none_ + ")", format_names());
  }
}

void ProblemReader::take_line(std::string_view raw) {
  ++number_;
  const std::string_view line = without_control_codes(raw, clean_);
  if (!gather(line)) read_line(line, number_);
}

bool ProblemReader::gather(std::string_view line) {
  const std::string_view text = trim(line);
  const bool closes = line.find('}') != std::string_view::npos;
  const bool goes_on = !wrapped_.empty() && line.starts_with(' ') &&
                       line.find('{') == std::string_view::npos &&
                       number_ - wrapped_at_ < kMostWrappedLines;
  if (goes_on) wrapped_ += line;
  if (!wrapped_.empty() && (!goes_on || closes))
    read_line(std::exchange(wrapped_, {}), wrapped_at_);
  if (goes_on || closes || !text.starts_with("- {") || !text.ends_with(',')) return goes_on;
  wrapped_ = line;
  wrapped_at_ = number_;
  return true;
}

void ProblemReader::read_line(std::string_view line, std::uint64_t number) {
  const Place place{name_, number};
  lowered_.resize(line.size());
  std::ranges::transform(line, lowered_.begin(), [](char c) {
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c;
  });
  const std::string_view content = without_comment(line);
  const LogLine whole{content, std::string_view(lowered_).substr(0, content.size())};
  const LogLine record = without_prefix(whole);
  for (const LineFormat& format : line_formats()) {
    if (const std::size_t start = format.find(record); start != std::string_view::npos) {
      read_record(format, record, start, place);
      return;
    }
  }
  if (auto header = ShapeTable::of_header(without_label({line, lowered_}).lowered)) {
    table_ = std::move(header);
    known_.clear();
  } else if (!read_row(whole, place) &&
             content.find_first_not_of(" \t,;\"") != std::string_view::npos) {
    const SkippedLines& other = tally_.skip(kOtherOutput, place);
    if (why_none_.empty()) why_none_ = other.describe();
  }
}

void ProblemReader::read_record(const LineFormat& format, LogLine line, std::size_t start,
                                const Place& place) {
  if (!line.surely_counted && !could_follow_count(line.lowered.substr(0, start))) line.count = 1;
  // Processes that share a file may write into one another's lines.
  while (!format.library.empty()) {
    const std::size_t space = std::min(line.text.find(' ', start), line.text.size());
    const std::size_t again =
        format.marker.empty() ? std::string_view::npos : format.find(line.from(space));
    if (again == std::string_view::npos) break;
    tally_.skip("it is torn: another line starts inside it", place, SkippedLines::Kind::part);
    line = line.from(space + again);
    start = 0;
  }
  key_ = format.name;
  append_essence(format.keeps_case ? line.text : line.lowered, start, key_);
  apply(hash_bytes(key_), format, line.count, place,
        [&] { return format.read(format.keeps_case ? line.text : line.lowered.substr(start)); });
}

bool ProblemReader::read_row(const LogLine& line, const Place& place) {
  if (!table_) return false;
  const ShapeTable& table = *table_;
  const LogLine row = table.row_in(line);
  if (row.text.find_first_of("0123456789") == std::string_view::npos) return false;
  apply(hash_bytes(row.text), kTableFormat, row.count, place, [&] { return table.read(row.text); });
  return true;
}

template <class Read>
void ProblemReader::apply(std::uint64_t key, const LineFormat& format, std::uint64_t calls,
                          const Place& place, Read read) {
  if (known_.size() >= kMostKnown) known_.clear();
  const auto [known, fresh] = known_.try_emplace(key);
  Tally::Effect& effect = known->second;
  if (fresh) {
    LineContent content;
    try {
      content = read();
    } catch (const Error& error) {
      content = Unsupported{fmt::format("it is torn or malformed: {}", error.what())};
      if (first_error_.empty())
        first_error_ = fmt::format("{}:{}: {}", place.file, place.line, error.what());
    }
    effect = tally_.prepare(content, format, place);
  }
  tally_.add(effect, calls);
  has_problem_ = has_problem_ || !effect.problems.empty();
  is_log_ = is_log_ || (!effect.problems.empty() && !format.library.empty());
  if (fresh && !effect.skips.empty()) why_none_ = tally_.skipped(effect.skips.front()).describe();
}

}  // namespace ksweep
