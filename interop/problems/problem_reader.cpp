#include "interop/problems/problem_reader.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "common/support/hash.hpp"
#include "interop/gzip.hpp"
#include "interop/problems/text_scan.hpp"

namespace ksweep::interop {
namespace {

using Ending = LineContent::Ending;

constexpr std::size_t kLongestLine = std::size_t{1} << 20U;
constexpr std::size_t kLongestWrapped = 8192;
constexpr std::size_t kLargestYaml = std::size_t{16} << 20U;
constexpr std::size_t kMaxHeldRows = 100'000;
constexpr std::size_t kLargeCache = std::size_t{1} << 19U;
constexpr std::size_t kSmallCache = 2048;

/// Lowers the text into `buffer`, in whole blocks so that the compiler uses vector instructions.
std::string_view to_lower(std::string_view text, std::string& buffer) {
  std::array<char, 16> block{};
  if (buffer.size() < text.size() + block.size()) buffer.resize(text.size() + block.size());
  text.copy(buffer.data(), text.size());
  for (std::size_t at = 0; at < text.size(); at += block.size()) {
    std::memcpy(block.data(), &buffer[at], block.size());
    for (char& c : block) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c;
    std::memcpy(&buffer[at], block.data(), block.size());
  }
  return {buffer.data(), text.size()};
}

/// Copies a record without what varies between equal calls: the digits before `start`, such as
/// process ids and times, and the addresses within it.
void make_cache_key(std::string_view text, std::size_t start, std::string& cache_key) {
  cache_key.clear();
  std::ranges::remove_copy_if(text.substr(0, start), std::back_inserter(cache_key), is_digit);
  std::size_t kept = start;
  for (std::size_t x = start + 2; (x = text.find('x', x)) != kNotFound;) {
    const bool address = text[x - 1] == '0' && (text[x - 2] == '=' || text[x - 2] == ',');
    const std::size_t digits = ++x;
    if (!address) continue;
    while (x < text.size() && (is_digit(text[x]) || (text[x] >= 'a' && text[x] <= 'f'))) ++x;
    if (x - digits <= 2) continue;  // A null pointer or a set of flags.
    cache_key += text.substr(kept, digits - kept);
    kept = x;
  }
  cache_key += text.substr(kept);
}

bool is_blank(std::string_view row) { return skip_any(row, " \t,;\"").empty(); }

}  // namespace

/// A progress bar's carriage return ends a line too, but lines are numbered as in an editor.
void ProblemReader::feed(std::string_view piece) {
  for (std::size_t feed = piece.find('\n'); !piece.empty();) {
    const std::size_t end = std::min(feed, piece.substr(0, feed).find('\r'));
    const std::string_view part = piece.substr(0, end);
    if (unfinished_.size() + part.size() > kLongestLine)
      fail("{}:{}: the line is longer than 1 MiB", name_, line_number_);
    const bool rest_of_crlf = std::exchange(after_return_, false) && feed == 0;
    if (end == kNotFound) {
      unfinished_ += part;
      return;
    }
    if (!rest_of_crlf) take_line(unfinished_.empty() ? part : unfinished_ += part);
    unfinished_.clear();
    after_return_ = end != feed;
    if (has_line_feeds_ ? !after_return_ : !rest_of_crlf) ++line_number_;
    has_line_feeds_ = has_line_feeds_ || !after_return_;
    piece.remove_prefix(end + 1);
    if (feed != kNotFound) feed = end == feed ? piece.find('\n') : feed - end - 1;
  }
}

void ProblemReader::end(bool whole) {
  if (!unfinished_.empty()) unterminated_line_ = line_number_;
  if (whole) take_line(unfinished_);
  read_held_lines();
  if (!wrapped_.empty()) read_line(wrapped_, {name_, wrapped_at_});
  read_held_rows();
  if (!whole) counter_->skip("the compressed file is cut short", {name_, line_number_});
  if (!is_log_ && !first_error_.empty()) throw Error(first_error_);
  if (!has_call_)
    fail("{}: no problem found{}; ksweep reads {}", name_, why_no_problem_, format_names());
}

void ProblemReader::take_line(std::string_view raw) {
  if (line_number_ == 1 && (raw.starts_with("\xff\xfe") || raw.starts_with("\xfe\xff")))
    fail("{}: this is UTF-16 text; save it as UTF-8", name_);
  const std::string_view line = without_control_codes(raw, clean_);
  if (may_be_yaml_ && hold_for_yaml(line)) return;
  if (!join_wrapped(line, line_number_)) read_line(line, {name_, line_number_});
}

bool ProblemReader::hold_for_yaml(std::string_view line) {
  held_bytes_ += line.size() + 1;
  if (is_yaml_ && held_bytes_ > kLargestYaml)
    fail("{}: the YAML file is larger than 16 MiB", name_);
  // A log may start with lines that look like YAML.
  const std::string_view lowered = to_lower(line.substr(0, find_comment(line)), lowered_);
  const FoundRecord found = find_keyword_record(lowered, 0);
  const bool logged = found.format != nullptr && lowered[found.start] != '{';
  if (logged || (!is_yaml_ && (held_bytes_ > kLongestLine || !may_be_yaml(line)))) {
    is_yaml_ = false;
    read_held_lines();
    return false;
  }
  is_yaml_ = is_yaml_ || marks_bench_yaml(line);
  held_lines_.push_back({std::string(line), line_number_});
  return true;
}

void ProblemReader::read_held_lines() {
  may_be_yaml_ = false;
  if (is_yaml_) read_yaml();
  for (const HeldLine& line : std::exchange(held_lines_, {})) {
    if (!join_wrapped(line.text, line.number)) read_line(line.text, {name_, line.number});
  }
}

void ProblemReader::read_yaml() {
  NamedText file{name_, ""};
  for (const HeldLine& line : std::exchange(held_lines_, {}))
    file.text.append(line.text).append("\n");
  unterminated_line_ = 0;
  std::size_t calls = 0;
  read_bench_yaml(file, [&](const FileLine& place, const std::function<LineContent()>& read) {
    count_record(std::to_string(++calls), kYamlFormat, 1, place, read);
  });
}

ProblemReader::Wrap ProblemReader::wrap_of(std::string_view text) const {
  const std::string_view trimmed = trim(text);
  if (trimmed.ends_with(" \\")) return Wrap::command;
  if (trimmed.ends_with(',') && contains(text, "- {") && !contains(text, '}')) return Wrap::entry;
  return table_ && !is_log_ && table_->is_continued(text) ? Wrap::row : Wrap::none;
}

bool ProblemReader::join_wrapped(std::string_view line, std::uint64_t number) {
  bool taken = false;
  if (!wrapped_.empty()) {
    const Wrap wrap = wrap_of(wrapped_);
    const bool flag = trim(line).starts_with('-') && !trim(line).starts_with("- ");
    const bool keys = line.starts_with(' ') && !contains(line, '{');
    taken = wrapped_.size() < kLongestWrapped &&
            (wrap == Wrap::row || (wrap == Wrap::command ? flag : keys));
    if (wrap == Wrap::command) wrapped_.resize(wrapped_.rfind('\\'));
    if (taken) wrapped_.append(" ").append(line);
    if (taken && number == unterminated_line_) unterminated_line_ = wrapped_at_;
    if (!taken || wrap_of(wrapped_) == Wrap::none)
      read_line(std::exchange(wrapped_, {}), {name_, wrapped_at_});
  }
  if (taken || wrap_of(line) == Wrap::none || trim(line).starts_with('#')) return taken;
  wrapped_ = line;
  wrapped_at_ = number;
  return true;
}

void ProblemReader::read_line(std::string_view text, const FileLine& place) {
  const LogLine whole{text, to_lower(text, lowered_)};
  LogLine line = without_prefix(whole);
  line = line.part(0, find_comment(line.text));
  FoundRecord found = find_keyword_record(line.lowered, 0);
  if (found.format == nullptr) found.format = find_bare_format(line);
  if (found.format != nullptr) {
    read_records(found, line, place);
  } else if (!read_table_line(whole, place) && !is_blank(line.text)) {
    tf32_.observe(line.lowered);
    counter_->skip(kOtherOutput, place);
    if (why_no_problem_.empty())
      why_no_problem_ = fmt::format(" (line {} is in no known format)", place.line);
  }
}

void ProblemReader::read_records(FoundRecord found, LogLine line, const FileLine& place) {
  if (!line.padded && !could_follow_count(line.lowered.substr(0, found.start))) line.count = 1;
  while (found.format->has(LineFormat::interleaves)) {
    const FoundRecord inner = find_keyword_record(line.lowered, found.keyword_end);
    if (inner.format == nullptr) break;
    // Another record starts inside this one, which is complete only if it has its closing brace.
    if (line.text[found.start] == '{' &&
        line.text.substr(0, inner.start).find('}', found.start) != kNotFound) {
      read_whole_record(found, line.part(0, inner.start), place);
    } else {
      counter_->skip("another line starts inside it", place, SkippedLines::Kind::torn);
    }
    line = line.part(found.keyword_end);
    if (!line.padded) line.count = 1;
    found = {inner.format, inner.start - found.keyword_end, inner.keyword_end - found.keyword_end};
  }
  read_whole_record(found, line, place);
}

void ProblemReader::read_whole_record(const FoundRecord& found, LogLine line,
                                      const FileLine& place) {
  line = line.part(0, find_comment_after(line.text, found.start));
  const LineFormat& format = *found.format;
  const bool keeps_case = format.has(LineFormat::keeps_case);
  const std::string_view record = keeps_case ? line.text : line.lowered.substr(found.start);
  make_cache_key(record, keeps_case ? found.start : 0, cache_key_);
  const unsigned tf32 = tf32_.causes(format.library, line.lowered.substr(0, found.start));
  if (tf32 != 0) cache_key_.append("\n").append(std::to_string(tf32));
  count_record(cache_key_, format, line.count, place, [&] {
    LineContent content = format.read(record);
    Tf32Tracker::apply(tf32, record, keeps_case || contains(record, "-bench"), content);
    return content;
  });
}

/// An application may print m, n and k on every line, so non-headers are cached without numbers.
std::optional<ShapeTable> ProblemReader::header_in(const LogLine& line) {
  if (!ShapeTable::may_be_header(line)) return std::nullopt;
  cache_key_.clear();
  for (const char c : line.lowered) {
    if (!is_digit(c) || !cache_key_.ends_with('0')) cache_key_ += is_digit(c) ? '0' : c;
  }
  const std::uint64_t key = hash_bytes(cache_key_);
  if (non_headers_.find(key)) return std::nullopt;
  auto header = ShapeTable::of_header(line);
  if (!header && non_headers_.insert(key).first > kSmallCache) non_headers_ = {};
  return header;
}

bool ProblemReader::read_table_line(const LogLine& line, const FileLine& place) {
  if (auto header = header_in(line)) {
    read_held_rows();
    // A bench program's table repeats the call that its library has just logged.
    if (is_log_ && header->holds_bench_results()) {
      table_.reset();
      return false;
    }
    if (table_ != header) clear_cache();
    table_ = std::move(header);
    return true;
  }
  if (!table_) return false;
  const LogLine row = table_->row_in(line);
  if (std::ranges::none_of(row.text, is_digit)) return false;
  if (!table_->detect_order(row.text) && held_rows_.size() < kMaxHeldRows) {
    held_rows_.push_back({std::string(row.text), place.line, row.count});
    return true;
  }
  read_held_rows();
  count_record(row.text, kTableFormat, row.count, place, [&] { return table_->read(row.text); });
  return true;
}

void ProblemReader::read_held_rows() {
  if (!table_) return;
  for (const HeldLine& row : std::exchange(held_rows_, {}))
    count_record(row.text, kTableFormat, row.count, {name_, row.number},
                 [&] { return table_->read(row.text); });
}

template <class Read>
void ProblemReader::count_record(std::string_view cache_key, const LineFormat& format,
                                 std::uint64_t calls, const FileLine& place, Read read) {
  const std::uint64_t key = hash_bytes(cache_key) ^ std::bit_cast<std::uintptr_t>(&format);
  // An unterminated line may be torn although an equal one was not.
  if (place.line == unterminated_line_) clear_cache();
  if (const auto cached = cache_.find(key)) {
    ++cache_hits_;
    const std::size_t first = starts_[*cached];
    counter_->add(std::span(increments_).subspan(first, starts_[*cached + 1] - first), calls);
    return;
  }
  LineContent content;
  try {
    content = read();
  } catch (const Error& error) {
    content.fault = error.what();
  }
  check_torn(content, format, place);
  // If lines seldom repeat, a large cache only costs memory traffic.
  if (std::max(starts_.size(), increments_.size() / 2) >
      (cache_pays_ ? kLargeCache : kSmallCache)) {
    cache_pays_ = std::exchange(cache_hits_, 0) > starts_.size() / 8;
    clear_cache();
  }
  const std::size_t first = increments_.size();
  counter_->prepare(content, format, place, increments_);
  cache_.insert(key);
  starts_.push_back(increments_.size());
  counter_->add(std::span(increments_).subspan(first), calls);
}

/// Decides whether a line is torn, and notes what it shows of the file. Some lines are well formed
/// however early they end, since their programs have defaults. Such a line is torn if earlier lines
/// of its format were complete.
void ProblemReader::check_torn(LineContent& content, const LineFormat& format,
                               const FileLine& place) {
  const bool unterminated = place.line == unterminated_line_;
  if (content.ending == Ending::as_logged && seen_in_full_.insert(&format).second) clear_cache();
  if (content.ending == Ending::early && seen_in_full_.contains(&format) &&
      (unterminated || !format.has(LineFormat::may_end_early))) {
    content = {};
    content.fault = "it ends sooner than the lines before it";
  }
  if (std::ranges::count(content.problems, 0U, &ListedProblem::count) > 0)
    content = NoCall{"a problem without calls"};
  // A fault in an unterminated last line is not an error, since even a list may be cut short.
  if (!content.fault.empty() && first_error_.empty() && !(unterminated && has_call_))
    first_error_ = fmt::format("{}: {}", place.describe(), content.fault);
  if (!content.problems.empty() || std::ranges::any_of(content.skipped, &Unsupported::calls)) {
    has_call_ = true;
    is_log_ = is_log_ || !format.library.empty();
  } else if (!has_call_ && !content.skipped.empty() && content.skipped[0].reason != kOtherOutput &&
             !why_no_problem_.starts_with(" (skipped")) {
    why_no_problem_ = fmt::format(" (skipped line {}: {})", place.line, content.skipped[0].reason);
  }
}

void ProblemReader::clear_cache() {
  cache_ = {};
  starts_.resize(1);
  increments_.clear();
}

CallCounter count_calls(std::span<const std::string> paths) {
  CallCounter counter;
  for (const std::string& path : paths) {
    ProblemReader reader(path, counter);
    reader.end(read_pieces(path, [&](std::string_view piece) { reader.feed(piece); }));
  }
  return counter;
}

}  // namespace ksweep::interop
