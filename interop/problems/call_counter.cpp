#include "interop/problems/call_counter.hpp"

#include <algorithm>
#include <bit>

#include "common/support/hash.hpp"

namespace ksweep::interop {
namespace {

constexpr std::size_t kMaxProblems = 500'000;
constexpr std::ptrdiff_t kMaxReasons = 100;
constexpr std::ptrdiff_t kMaxFaults = 10;
constexpr std::uint64_t kMaxCalls = std::uint64_t{1} << 53U;

using Kind = SkippedLines::Kind;

enum class Packed : unsigned char { boolean, integer, real, text };

/// Appends a varint (LEB128): seven bits to a byte, whose top bit says that more follow.
void put_number(std::string& bytes, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7U) bytes += static_cast<char>(number | 0x80U);
  bytes += static_cast<char>(number);
}

std::uint64_t take_number(std::string_view& bytes) {
  std::uint64_t number = 0;
  for (unsigned shift = 0;; shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    number |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return number;
  }
}

}  // namespace

std::string FileLine::describe() const { return fmt::format("{}:{}", file, line); }

std::size_t CallCounter::word_index(std::string_view word) {
  const auto [index, inserted] = word_indices_.insert(hash_bytes(word));
  if (inserted) words_.emplace_back(word);
  return index;
}

void CallCounter::pack(const ListedProblem& problem) {
  packed_.clear();
  put_number(packed_, word_index(problem.family));
  for (const NamedValue& given : problem.values) {
    const auto put = [&](Packed kind, std::uint64_t bits) {
      put_number(packed_, 8 * word_index(given.name) + (given.assumed ? 4 : 0) +
                              static_cast<std::size_t>(kind));
      put_number(packed_, bits);
    };
    const Value& value = given.value;
    if (value.is_integer()) {
      put(value.is_bool() ? Packed::boolean : Packed::integer,
          static_cast<std::uint64_t>(value.integer()));
    } else if (value.is_number()) {
      put(Packed::real, std::bit_cast<std::uint64_t>(value.real()));
    } else {
      put(Packed::text, word_index(value.text()));
    }
  }
}

ListedProblem CallCounter::problem(std::size_t index) const {
  const Entry& entry = entries_[index];
  std::string_view bytes = entry.packed;
  ListedProblem problem{words_[take_number(bytes)],
                        {},
                        calls_of(entry).first,
                        FileLine{words_[entry.file], entry.line}.describe(),
                        words_[entry.ran]};
  problem.values.reserve(bytes.size() / 2);
  while (!bytes.empty()) {
    const std::uint64_t tag = take_number(bytes);
    const std::uint64_t bits = take_number(bytes);
    const auto kind = static_cast<Packed>(tag % 4);
    problem.values.push_back({words_[tag / 8],
                              kind == Packed::boolean   ? Value(bits != 0)
                              : kind == Packed::integer ? Value(static_cast<std::int64_t>(bits))
                              : kind == Packed::real    ? Value(std::bit_cast<double>(bits))
                                                        : Value(words_[bits]),
                              (tag & 4U) != 0});
  }
  return problem;
}

/// The messages of malformed lines quote values, so there can be many, and they have a lower limit.
std::size_t CallCounter::skip_index(std::string_view reason, const FileLine& place, Kind kind) {
  const auto find = [&] {
    return std::ranges::find_if(skipped_, [&](const SkippedLines& lines) {
      return lines.kind == kind && lines.reason == reason;
    });
  };
  auto known = find();
  if (known == skipped_.end() && std::ranges::count(skipped_, kind, &SkippedLines::kind) >=
                                     (kind == Kind::torn ? kMaxFaults : kMaxReasons)) {
    reason = "for further reasons";
    known = find();
  }
  if (known == skipped_.end())
    known = skipped_.insert(known, {std::string(reason), 0, place.describe(), kind});
  return static_cast<std::size_t>(known - skipped_.begin());
}

void CallCounter::skip(std::string_view reason, const FileLine& place, Kind kind) {
  ++skipped_[skip_index(reason, place, kind)].count;
}

std::size_t CallCounter::counter_of(const ListedProblem& problem, const LineFormat& format,
                                    const FileLine& place) {
  pack(problem);
  const auto [position, inserted] = positions_.insert(hash_bytes(packed_));
  if (inserted) {
    if (entries_.size() == kMaxProblems) {
      fail("{}: there are over {} distinct problems; split the file", place.describe(),
           kMaxProblems);
    }
    entries_.push_back({packed_, static_cast<std::uint32_t>(word_index(place.file)),
                        static_cast<std::uint32_t>(word_index(problem.ran)), place.line,
                        counters_.size()});
  } else {
    std::size_t index = entries_[position].counter;
    while (counters_[index].format != &format && counters_[index].next != 0)
      index = counters_[index].next;
    if (counters_[index].format == &format) return index;
    counters_[index].next = counters_.size();
  }
  counters_.push_back({&format});
  return counters_.size() - 1;
}

std::size_t CallCounter::untuned_counter_of(const SkippedLines& lines, const LineFormat& format) {
  auto known = std::ranges::find_if(untuned_, [&](const UntunedCounter& counter) {
    return counter.format == &format && counter.sum.reason == lines.reason;
  });
  if (known == untuned_.end())
    known = untuned_.insert(known, {&format, {lines.reason, lines.origin}});
  return static_cast<std::size_t>(known - untuned_.begin());
}

void CallCounter::prepare(const LineContent& content, const LineFormat& format,
                          const FileLine& place, std::vector<Increment>& increments) {
  const auto append = [&](Increment::To to, std::size_t index, std::uint64_t calls, double flops) {
    increments.push_back({to, static_cast<std::uint32_t>(index), calls, flops});
  };
  const auto count_line = [&](std::string_view reason, Kind kind) {
    const std::size_t index = skip_index(reason, place, kind);
    append(Increment::To::skipped_lines, index, 0, 0);
    return index;
  };
  for (const ListedProblem& problem : content.problems)
    append(Increment::To::problem, counter_of(problem, format, place), problem.count, 0);
  for (const auto& [reason, calls, flops] : content.skipped) {
    const std::size_t lines =
        count_line(reason, content.problems.empty() ? Kind::whole : Kind::part);
    if (calls > 0)
      append(Increment::To::untuned, untuned_counter_of(skipped_[lines], format), calls, flops);
  }
  for (const std::string& note : content.notes) count_line(note, Kind::changed);
  if (!content.library.empty() && std::ranges::count(libraries_, content.library) == 0)
    libraries_.push_back(content.library);
  if (!content.fault.empty()) count_line(content.fault, Kind::torn);
}

void CallCounter::add(std::span<const Increment> increments, std::uint64_t times) {
  for (const auto& [to, index, calls, flops] : increments) {
    if (to == Increment::To::skipped_lines) {
      ++skipped_[index].count;
    } else if (to == Increment::To::untuned) {
      const auto factor = static_cast<double>(times);
      untuned_[index].sum.add(static_cast<double>(calls) * factor, flops * factor);
    } else {
      std::uint64_t& sum = counters_[index].calls;
      sum = std::min(kMaxCalls, sum + (calls > kMaxCalls / times ? kMaxCalls : calls * times));
    }
  }
}

std::pair<std::uint64_t, bool> CallCounter::calls_of(const Entry& entry) const {
  const Counter* counter = &counters_[entry.counter];
  if (counter->next == 0) return {counter->calls, false};
  std::map<std::string_view, std::uint64_t> by_library;
  bool twice = false;
  for (; counter != nullptr; counter = counter->next == 0 ? nullptr : &counters_[counter->next]) {
    const bool logged = !counter->format->library.empty();
    std::uint64_t& calls = by_library[counter->format->library];
    twice = twice || (logged && calls > 0);
    calls = logged ? std::max(calls, counter->calls) : calls + counter->calls;
  }
  std::uint64_t sum = 0;
  for (const auto& [library, calls] : by_library) sum += calls;
  return {std::min(sum, kMaxCalls), twice};
}

std::vector<SkippedLines> CallCounter::skipped() const {
  SkippedLines repeats{
      "calls that one library logged in two formats count once", 0, {}, Kind::problems};
  for (const Entry& entry : entries_) {
    if (calls_of(entry).second && repeats.count++ == 0)
      repeats.origin = FileLine{words_[entry.file], entry.line}.describe();
  }
  std::vector<SkippedLines> all = skipped_;
  if (repeats.count > 0) all.push_back(repeats);
  return all;
}

std::vector<UntunedCalls> CallCounter::untuned() const {
  std::vector<UntunedCalls> all;
  for (const UntunedCounter& counter : untuned_) {
    const UntunedCalls& sum = counter.sum;
    auto known = std::ranges::find(all, sum.reason, &UntunedCalls::reason);
    if (known == all.end()) known = all.insert(known, {sum.reason, sum.origin});
    // Of one library's formats, only the first with the most calls counts.
    const auto goes_before = [&](const UntunedCounter& other) {
      return other.format->library == counter.format->library && other.sum.reason == sum.reason &&
             (other.sum.calls > sum.calls || (other.sum.calls == sum.calls && &other < &counter));
    };
    if (!counter.format->library.empty() && std::ranges::any_of(untuned_, goes_before)) continue;
    known->calls += sum.calls;
    known->flops += sum.flops;
    known->unsized_calls += sum.unsized_calls;
  }
  return all;
}

}  // namespace ksweep::interop
