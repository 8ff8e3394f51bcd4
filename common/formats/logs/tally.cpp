#include "common/formats/logs/tally.hpp"

#include <algorithm>
#include <map>

#include "common/support/hash.hpp"
#include "common/support/text.hpp"
#include "common/support/wire.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kMostProblems = 100'000;
constexpr std::size_t kMostReasons = 100;
constexpr std::uint64_t kMostCalls = std::uint64_t{1} << 53U;

using Kind = SkippedLines::Kind;

std::string origin_of(const Place& place) { return fmt::format("{}:{}", place.file, place.line); }

}  // namespace

std::size_t Tally::skip_index(std::string_view reason, const Place& place, Kind kind) {
  const auto find = [&] {
    return std::ranges::find_if(skipped_, [&](const SkippedLines& lines) {
      return lines.kind == kind && lines.reason == reason;
    });
  };
  if (find() == skipped_.end() && skipped_.size() >= kMostReasons) reason = "for further reasons";
  if (find() == skipped_.end())
    skipped_.push_back({std::string(reason), 0, origin_of(place), kind});
  return static_cast<std::size_t>(find() - skipped_.begin());
}

const SkippedLines& Tally::skip(std::string_view reason, const Place& place, Kind kind) {
  SkippedLines& lines = skipped_[skip_index(reason, place, kind)];
  ++lines.count;
  return lines;
}

std::size_t Tally::counter_of(const ListedProblem& problem, const LineFormat& format,
                              const Place& place) {
  std::string bytes = wire::encode(problem.family, problem.values);
  const auto [known, fresh] = positions_.try_emplace(hash_bytes(bytes), entries_.size());
  if (fresh && entries_.size() == kMostProblems)
    fail("{}: there are over {} distinct problems; split the file", origin_of(place),
         kMostProblems);
  if (fresh) entries_.emplace_back(Entry{std::move(bytes), origin_of(place)}).bytes.shrink_to_fit();
  std::vector<std::size_t>& own = entries_[known->second].counters;
  for (const std::size_t counter : own) {
    if (counters_[counter].format == &format) return counter;
  }
  counters_.push_back({&format});
  return own.emplace_back(counters_.size() - 1);
}

Tally::Effect Tally::prepare(const LineContent& content, const LineFormat& format,
                             const Place& place) {
  Effect effect;
  for (const ListedProblem& problem : content.problems)
    effect.problems.emplace_back(counter_of(problem, format, place), problem.count);
  for (const std::string& reason : content.skipped)
    effect.skips.push_back(
        skip_index(reason, place, content.problems.empty() ? Kind::whole : Kind::part));
  for (const std::string& note : content.notes)
    effect.skips.push_back(skip_index(note, place, Kind::changed));
  return effect;
}

void Tally::add(const Effect& effect, std::uint64_t times) {
  for (const auto& [counter, calls] : effect.problems) {
    std::uint64_t& sum = counters_[counter].calls;
    sum = std::min(kMostCalls, sum + (calls > kMostCalls / times ? kMostCalls : calls * times));
  }
  for (const std::size_t skip : effect.skips) ++skipped_[skip].count;
}

ProblemList Tally::take() {
  ProblemList list;
  SkippedLines repeats{"calls that are logged in two formats count once", 0, {}, Kind::changed};
  for (; !entries_.empty(); entries_.pop_front()) {
    const Entry& entry = entries_.front();
    ListedProblem& problem = list.problems.emplace_back(ListedProblem{{}, {}, 0, entry.origin});
    wire::Reader reader(entry.bytes);
    reader.get(problem.family);
    reader.get(problem.values);
    std::map<std::string_view, std::uint64_t> by_library;
    for (const std::size_t index : entry.counters) {
      const auto& [format, calls] = counters_[index];
      if (format->library.empty()) {
        problem.count += calls;
        continue;
      }
      std::uint64_t& most = by_library[format->library];
      if (most > 0 && repeats.count++ == 0) repeats.origin = entry.origin;
      most = std::max(most, calls);
    }
    for (const auto& [library, calls] : by_library) problem.count += calls;
  }
  if (repeats.count > 0) skipped_.push_back(repeats);
  list.skipped = std::move(skipped_);
  return list;
}

}  // namespace ksweep
