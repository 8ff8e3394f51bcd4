#include "orchestrator/search/search.hpp"

#include <algorithm>
#include <unordered_set>

#include "orchestrator/space/walk.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kMaxProblems = 100'000;
/// Trials that do not apply are replaced; with a limit on trials, that must end somewhere.
constexpr std::int64_t kInapplicablePerTrial = 1000;

/// An interrupted retry goes on where it was, and does not repeat what it has repeated.
std::int64_t start_of_retry(const Results& results, const RunOptions& options) {
  std::int64_t first = 0;
  for (const RunInfo& run : results.runs()) {
    if (run.complete || run.retry != options.retried()) first = run.index + 1;
  }
  return first;
}

}  // namespace

Search::Search(const Space& space, const Results& results)
    : space_(&space),
      results_(&results),
      trials_(space.sweep().options.trials.value_or(INT64_MAX)),
      retry_before_(start_of_retry(results, space.sweep().options)) {
  const RunOptions& options = space.sweep().options;
  const MakeStrategy make = find_strategy(options.strategy);
  const auto seed = static_cast<std::uint64_t>(options.seed);
  if (options.per_problem) {
    list_problems();
    for (const Pinned& problem : problems_) streams_.push_back({make(space, {&problem, 1}, seed)});
  } else {
    streams_.push_back({make(space, space.sweep().problems, seed)});
  }
  for (std::size_t i = 0; i < streams_.size(); ++i) open_.push_back(i);
}

void Search::list_problems() {
  const Sweep& sweep = space_->sweep();
  std::unordered_set<std::uint64_t> seen;
  for (Walk walk(*space_, sweep.problems, sweep.family.problem_size); walk.next();) {
    const Point problem = walk.scope().problem();
    if (seen.insert(hash_point(problem)).second)
      problems_.push_back(pin_problem(sweep.family, problem));
    if (problems_.size() > kMaxProblems)
      fail("--per-problem takes at most {} problems; list them, or narrow the ranges",
           kMaxProblems);
  }
}

double Search::limit() const {
  return static_cast<double>(trials_) * static_cast<double>(streams_.size());
}

bool Search::wants_more(const Stream& stream) const {
  return stream.strategy && stream.counted + stream.in_flight < trials_ &&
         (stream.in_flight == 0 || !hopeless(stream));
}

/// What is in flight counts as not applying, so the answer does not depend on when trials end.
bool Search::hopeless(const Stream& stream) const {
  const bool replaces = trials_ != INT64_MAX || space_->sweep().options.strategy == "hunt";
  return replaces &&
         (stream.inapplicable + stream.in_flight) / kInapplicablePerTrial > stream.counted;
}

std::optional<Status> Search::done(TrialId id) const {
  const std::optional<Status> status = results_->status(id);
  const bool again = status && std::ranges::count(space_->sweep().options.retry, *status) > 0 &&
                     results_->run_of(id) < retry_before_;
  return again ? std::nullopt : status;
}

std::optional<Trial> Search::next() {
  while (!open_.empty()) {
    const std::size_t index = open_.front();
    Stream& stream = streams_[index];
    open_.pop_front();
    stream.open = wants_more(stream);
    if (!stream.open) continue;
    open_.push_back(index);
    std::optional<Trial> trial = hopeless(stream) ? std::nullopt : stream.strategy->ask();
    if (hopeless(stream))
      warnings_.push_back(fmt::format("gave up sampling: {} trials did not apply, and {} did",
                                      stream.inapplicable, stream.counted));
    if (!trial) {
      close(index);
    } else if (const auto status = done(trial->id)) {
      count(stream, *status);
      ++resumed_;
    } else if (in_flight_.try_emplace(trial->id, index).second) {
      ++stream.in_flight;
      return trial;
    }
  }
  return std::nullopt;
}

void Search::close(std::size_t index) {
  Stream& stream = streams_[index];
  stream.strategy.reset();
  if (problems_.empty() || stream.counted + stream.inapplicable + stream.in_flight > 0) return;
  std::string problem;
  for (std::size_t i = 0; i < problems_[index].size(); ++i) {
    if (const auto& value = problems_[index][i])
      problem += fmt::format(" {}={}", space_->sweep().family.parameters[i].name, value->str());
  }
  warnings_.push_back("the constraints leave no config for" + problem);
}

void Search::finished(TrialId id, Status status) {
  const auto entry = in_flight_.extract(id);
  if (entry.empty()) return;
  Stream& stream = streams_[entry.mapped()];
  --stream.in_flight;
  count(stream, status);
  if (!stream.open && wants_more(stream)) {
    stream.open = true;
    open_.push_back(entry.mapped());
  }
}

void Search::count(Stream& stream, Status status) {
  ++(applied(status) ? stream.counted : stream.inapplicable);
}

}  // namespace ksweep
