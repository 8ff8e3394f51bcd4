#include "interop/problems/problem_reader.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "common/support/error.hpp"
#include "common/support/gzip.hpp"
#include "common/support/hash.hpp"
#include "common/support/text.hpp"
#include "interop/blas/bench_yaml.hpp"
#include "interop/blas/blas_logs.hpp"

namespace ksweep::interop {
namespace {

using Ending = LineContent::Ending;

constexpr std::size_t kLongestLine = std::size_t{1} << 20U;
constexpr std::size_t kLongestWrapped = 8192;
constexpr std::size_t kLargestYaml = std::size_t{16} << 20U;
constexpr std::size_t kMostHeldRows = 100'000;
constexpr std::size_t kMostKnown = std::size_t{1} << 19U;
constexpr std::size_t kFewKnown = 2048;

/// Whole blocks let the compiler use vector instructions.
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

/// What can matter of a record: no process id or time before it, and no address in it.
void copy_essence(std::string_view text, std::size_t start, std::string& cache_key) {
  cache_key.clear();
  std::ranges::remove_copy_if(text.substr(0, start), std::back_inserter(cache_key), is_digit);
  std::size_t kept = start;
  for (std::size_t x = start + 2; (x = text.find('x', x)) != std::string_view::npos;) {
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

bool is_blank(std::string_view row) {
  return std::ranges::all_of(
      row, [](char c) { return c == ' ' || c == '\t' || c == ',' || c == ';' || c == '"'; });
}

}  // namespace

/// A carriage return ends a line too, as a progress bar's does. But lines are numbered as editors
/// number them.
void ProblemReader::feed(std::string_view piece) {
  for (std::size_t feed = piece.find('\n'); !piece.empty();) {
    const std::size_t end = std::min(feed, piece.substr(0, feed).find('\r'));
    const std::string_view part = piece.substr(0, end);
    if (unfinished_.size() + part.size() > kLongestLine)
      fail("{}:{}: the line is longer than 1 MiB", name_, number_);
    const bool rest_of_crlf = std::exchange(after_return_, false) && feed == 0;
    if (end == std::string_view::npos) {
      unfinished_ += part;
      return;
    }
    if (!rest_of_crlf) take_line(unfinished_.empty() ? part : unfinished_ += part);
    unfinished_.clear();
    after_return_ = end != feed;
    if (has_line_feeds_ ? !after_return_ : !rest_of_crlf) ++number_;
    has_line_feeds_ = has_line_feeds_ || !after_return_;
    piece.remove_prefix(end + 1);
    if (feed != std::string_view::npos) feed = end == feed ? piece.find('\n') : feed - end - 1;
  }
}

void ProblemReader::end(bool whole) {
  if (!unfinished_.empty()) unterminated_line_ = number_;
  if (whole) take_line(unfinished_);
  release_head();
  if (!wrapped_.empty()) read_line(wrapped_, {name_, wrapped_at_});
  read_held_rows();
  if (!whole) counter_->skip("the compressed file is cut short", {name_, number_});
  if (!is_log_ && !first_error_.empty()) throw Error(first_error_);
  if (!has_call_) fail("{}: no problem found{}; ksweep reads {}", name_, why_none_, format_names());
}

void ProblemReader::take_line(std::string_view raw) {
  if (number_ == 1 && (raw.starts_with("\xff\xfe") || raw.starts_with("\xfe\xff")))
    fail("{}: this is UTF-16 text; save it as UTF-8", name_);
  const std::string_view line = without_control_codes(raw, clean_);
  if (may_be_yaml_ && hold_for_yaml(line)) return;
  if (!gather(line, number_)) read_line(line, {name_, number_});
}

bool ProblemReader::hold_for_yaml(std::string_view line) {
  head_bytes_ += line.size() + 1;
  if (is_yaml_ && head_bytes_ > kLargestYaml)
    fail("{}: the YAML file is larger than 16 MiB", name_);
  // A log may start with lines that look like YAML.
  const std::string_view lowered = to_lower(line.substr(0, find_comment(line)), lowered_);
  const FoundRecord found = find_named_record(lowered, 0);
  const bool logged = found.format != nullptr && lowered[found.start] != '{';
  if (logged || (!is_yaml_ && (head_bytes_ > kLongestLine || !may_be_yaml(line)))) {
    is_yaml_ = false;
    release_head();
    return false;
  }
  is_yaml_ = is_yaml_ || marks_bench_yaml(line);
  head_.push_back({std::string(line), number_});
  return true;
}

void ProblemReader::release_head() {
  may_be_yaml_ = false;
  if (is_yaml_) read_yaml();
  for (const HeldLine& line : std::exchange(head_, {})) {
    if (!gather(line.text, line.number)) read_line(line.text, {name_, line.number});
  }
}

void ProblemReader::read_yaml() {
  NamedText file{name_, ""};
  for (const HeldLine& line : std::exchange(head_, {})) file.text.append(line.text).append("\n");
  unterminated_line_ = 0;
  std::size_t calls = 0;
  read_bench_yaml(file, [&](BlasCall& call, const Place& place) {
    apply(std::to_string(++calls), kYamlFormat, 1, place, [&] {
      call.set_function(call.text(BlasField::function));
      call.default_sizes();
      return call.content();
    });
  });
}

ProblemReader::Wrap ProblemReader::wrap_of(std::string_view text) const {
  const std::string_view trimmed = trim(text);
  if (trimmed.ends_with(" \\")) return Wrap::command;
  if (trimmed.ends_with(',') && text.find("- {") != std::string_view::npos &&
      text.find('}') == std::string_view::npos)
    return Wrap::entry;
  return table_ && !is_log_ && table_->goes_on(text) ? Wrap::row : Wrap::none;
}

bool ProblemReader::gather(std::string_view line, std::uint64_t number) {
  bool taken = false;
  if (!wrapped_.empty()) {
    const Wrap wrap = wrap_of(wrapped_);
    const bool flag = trim(line).starts_with('-') && !trim(line).starts_with("- ");
    const bool keys = line.starts_with(' ') && line.find('{') == std::string_view::npos;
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

void ProblemReader::read_line(std::string_view text, const Place& place) {
  const LogLine whole{text, to_lower(text, lowered_)};
  LogLine line = without_prefix(whole);
  line = line.part(0, find_comment(line.text));
  FoundRecord found = find_named_record(line.lowered, 0);
  if (found.format == nullptr) found.format = find_bare_format(line);
  if (found.format != nullptr) {
    read_records(found, line, place);
  } else if (!read_table_line(whole, place) && !is_blank(line.text)) {
    rocblas_tf32_ = tf32_switch_in(line.lowered).value_or(rocblas_tf32_);
    script_tf32_ = tf32_variable_in(trim(line.lowered)).value_or(script_tf32_);
    counter_->skip(kOtherOutput, place);
    if (why_none_.empty()) why_none_ = fmt::format(" (line {} is in no known format)", place.line);
  }
}

void ProblemReader::read_records(FoundRecord found, LogLine line, const Place& place) {
  if (!line.padded && !could_follow_count(line.lowered.substr(0, found.start))) line.count = 1;
  while (found.format->has(LineFormat::is_shared)) {
    const FoundRecord inner = find_named_record(line.lowered, found.known_to);
    if (inner.format == nullptr) break;
    // Only a closing brace shows that the first is whole.
    if (line.text[found.start] == '{' &&
        line.text.substr(0, inner.start).find('}', found.start) != std::string_view::npos) {
      read_whole_record(found, line.part(0, inner.start), place);
    } else {
      counter_->skip("another line starts inside it", place, SkippedLines::Kind::torn);
    }
    line = line.part(found.known_to);
    if (!line.padded) line.count = 1;
    found = {inner.format, inner.start - found.known_to, inner.known_to - found.known_to};
  }
  read_whole_record(found, line, place);
}

void ProblemReader::read_whole_record(const FoundRecord& found, LogLine line, const Place& place) {
  line = line.part(0, find_comment_after(line.text, found.start));
  const LineFormat& format = *found.format;
  const bool as_it_is = format.has(LineFormat::keeps_case);
  const std::string_view record = as_it_is ? line.text : line.lowered.substr(found.start);
  copy_essence(record, as_it_is ? found.start : 0, cache_key_);
  const bool tf32 = rocblas_tf32_ && format.library == "rocBLAS";
  if (tf32) cache_key_ += " in tf32";
  const std::optional<bool> own_variable = tf32_variable_in(line.lowered.substr(0, found.start));
  const bool variable = !format.library.empty() && own_variable.value_or(script_tf32_);
  if (variable) cache_key_ += own_variable ? " after a variable" : " in a script";
  apply(cache_key_, format, line.count, place, [&] {
    LineContent content = format.read(record);
    if (tf32) skip_tf32_problems(content, "math_mode");
    // What a library logs has the compute type that it used, whatever the job has printed.
    const bool typed = as_it_is || record.find("-bench") != std::string_view::npos;
    if (variable && (own_variable || (typed && content.ending != Ending::as_logged)))
      skip_tf32_problems(content, "a variable of the environment");
    return content;
  });
}

/// An application may print m, n and k on every line, with other numbers each time.
std::optional<ShapeTable> ProblemReader::header_in(const LogLine& line) {
  if (!ShapeTable::may_be_header(line)) return std::nullopt;
  cache_key_.clear();
  for (const char c : line.lowered) {
    if (!is_digit(c) || !cache_key_.ends_with('0')) cache_key_ += is_digit(c) ? '0' : c;
  }
  const std::uint64_t key = hash_bytes(cache_key_);
  if (no_headers_.find(key)) return std::nullopt;
  auto header = ShapeTable::of_header(line);
  if (!header && no_headers_.insert(key).first > kFewKnown) no_headers_ = {};
  return header;
}

bool ProblemReader::read_table_line(const LogLine& line, const Place& place) {
  if (auto header = header_in(line)) {
    read_held_rows();
    // A bench program prints again what its library has just logged.
    if (is_log_ && header->holds_bench_results()) {
      table_.reset();
      return false;
    }
    if (table_ != header) forget();
    table_ = std::move(header);
    return true;
  }
  if (!table_) return false;
  const LogLine row = table_->row_in(line);
  if (std::ranges::none_of(row.text, is_digit)) return false;
  if (!table_->settle_order(row.text) && held_rows_.size() < kMostHeldRows) {
    held_rows_.push_back({std::string(row.text), place.line, row.count});
    return true;
  }
  read_held_rows();
  apply(row.text, kTableFormat, row.count, place, [&] { return table_->read(row.text); });
  return true;
}

void ProblemReader::read_held_rows() {
  if (!table_) return;
  for (const HeldLine& row : std::exchange(held_rows_, {}))
    apply(row.text, kTableFormat, row.count, {name_, row.number},
          [&] { return table_->read(row.text); });
}

template <class Read>
void ProblemReader::apply(std::string_view cache_key, const LineFormat& format, std::uint64_t calls,
                          const Place& place, Read read) {
  const std::uint64_t key = hash_bytes(cache_key) ^ std::bit_cast<std::uintptr_t>(&format);
  // An unterminated line may be torn although an equal one was not.
  if (place.line == unterminated_line_) forget();
  if (const auto known = known_.find(key)) {
    ++repeats_;
    const std::size_t first = starts_[*known];
    counter_->add(std::span(addends_).subspan(first, starts_[*known + 1] - first), calls);
    return;
  }
  LineContent content;
  try {
    content = read();
  } catch (const Error& error) {
    content.fault = error.what();
  }
  judge(content, format, place);
  // If no line comes again, a large table only costs cache misses.
  if (std::max(starts_.size(), addends_.size() / 2) > (repeats_itself_ ? kMostKnown : kFewKnown)) {
    repeats_itself_ = std::exchange(repeats_, 0) > starts_.size() / 8;
    forget();
  }
  const std::size_t first = addends_.size();
  counter_->prepare(content, format, place, addends_);
  known_.insert(key);
  starts_.push_back(addends_.size());
  counter_->add(std::span(addends_).subspan(first), calls);
}

/// Some lines are well formed however early they end, since their programs have defaults. Such a
/// line is torn if the file's earlier ones go on.
void ProblemReader::judge(LineContent& content, const LineFormat& format, const Place& place) {
  const bool unterminated = place.line == unterminated_line_;
  if (content.ending == Ending::as_logged && seen_in_full_.insert(&format).second) forget();
  if (content.ending == Ending::early && seen_in_full_.contains(&format) &&
      (unterminated || !format.has(LineFormat::varies))) {
    content = {};
    content.fault = "it ends sooner than the lines before it";
  }
  if (std::ranges::count(content.problems, 0U, &ListedProblem::count) > 0)
    content = NoCall{"a problem without calls"};
  // Even a list may be cut short.
  if (!content.fault.empty() && first_error_.empty() && !(unterminated && has_call_))
    first_error_ = fmt::format("{}: {}", place.describe(), content.fault);
  if (!content.problems.empty() || std::ranges::any_of(content.skipped, &Unsupported::calls)) {
    has_call_ = true;
    is_log_ = is_log_ || !format.library.empty();
  } else if (!has_call_ && !content.skipped.empty() && content.skipped[0].reason != kOtherOutput &&
             !why_none_.starts_with(" (skipped")) {
    why_none_ = fmt::format(" (skipped line {}: {})", place.line, content.skipped[0].reason);
  }
}

void ProblemReader::forget() {
  known_ = {};
  starts_.resize(1);
  addends_.clear();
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
