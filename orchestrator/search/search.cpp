#include "orchestrator/search/search.hpp"

#include <algorithm>

#include "common/sweep/sweep.hpp"
#include "orchestrator/space/default_configs.hpp"
#include "orchestrator/space/space_iterator.hpp"

namespace ksweep::orchestrator {
namespace {

constexpr std::size_t kMaxProblems = 100'000;
/// Trials that do not apply are replaced; with a limit on trials, that must end somewhere.
constexpr std::int64_t kInapplicablePerTrial = 1000;
/// A problem's trials go out a few at a time, which shares out the cost of a proposal and of the
/// reference.
constexpr std::int64_t kBatch = 4;
/// Without a budget of time, this many problems are searched side by side. The devices then keep
/// their data, and the later ones start from finished searches.
constexpr std::size_t kSideBySide = 32;
constexpr double kUrgent = 1e100;
/// The weight of a problem whose default config failed, which must not starve for want of a time.
constexpr double kUntimedUs = 1e4;

/// An interrupted retry goes on where it was, and does not repeat what it has repeated.
std::int64_t start_of_retry(const Results& results, const RunOptions& options) {
  std::int64_t first = 0;
  for (const RunInfo& run : results.runs()) {
    if (run.complete || run.retry != options.retried()) first = run.index + 1;
  }
  return first;
}

}  // namespace

Search::Search(const Space& space, const Results& results, std::size_t width)
    : space_(&space),
      results_(&results),
      width_(width),
      learns_(find_strategy(options().strategy).learns),
      retry_before_(start_of_retry(results, options())) {
  (learns_ && !options().per_problem ? total_limit_ : stream_limit_) =
      options().trials.value_or(INT64_MAX);
  const MakeStrategy make = find_strategy(options().strategy).maker();
  const auto seed = static_cast<std::uint64_t>(options().seed);
  if (options().per_problem || learns_) {
    list_problems();
    for (Stream& stream : streams_) stream.strategy = make(space, stream.entries, seed);
  } else {
    streams_.push_back({.strategy = make(space, space.sweep().problems, seed)});
  }
  if (learns_) learn_from_results();
  if (options().tuning) put_defaults_first();
  for (std::size_t i = 0; i < streams_.size(); ++i) requeue(i);
}

void Search::list_problems() {
  const Sweep& sweep = space_->sweep();
  for (SpaceIterator walk(*space_, sweep.problems, sweep.family.problem_size); walk.next();) {
    const Point problem = walk.scope().problem();
    const auto [known, fresh] = stream_of_.try_emplace(hash_point(problem), streams_.size());
    if (fresh) streams_.emplace_back();
    Stream& stream = streams_[known->second];
    stream.calls += sweep.calls.empty() ? 1 : sweep.calls[walk.entry()];
    PartialPoint entry = sweep.problems[walk.entry()];
    std::ranges::copy(problem, entry.begin());
    if (fresh || entry != stream.entries.back()) stream.entries.push_back(std::move(entry));
    if (streams_.size() > kMaxProblems) {
      fail("{} takes at most {} problems; list them, or narrow the ranges",
           learns_ ? "--strategy model" : "--per-problem", kMaxProblems);
    }
  }
}

void Search::learn_from_results() {
  Scope scope = space_->scope();
  Record record;
  for (std::size_t row = 0; row < results_->size(); ++row) {
    results_->read(row, record);
    const auto found = stream_of_.find(hash_point(record.trial.problem));
    if (record.family != space_->sweep().family.name || found == stream_of_.end()) continue;
    Stream& stream = streams_[found->second];
    scope.set(record.trial.problem, record.trial.config);
    if (results_->is_outside_sweep(record.trial.id) ||
        !space_->holds(stream.entries.front(), scope))
      continue;
    stream.firsts.insert(record.trial.id);
    if (done(record.trial.id)) {
      take(stream, record, results_->worker(record).device.model());
      ++resumed_;
    } else {
      stream.first.push_back(record.trial);
    }
  }
}

void Search::put_defaults_first() {
  const Family& family = space_->sweep().family;
  DefaultConfigs defaults(family, space_->device());
  for (Stream& stream : streams_) {
    Point problem = problem_of(family, stream.entries.front());
    const std::optional<Point> config = defaults.default_config(problem);
    if (!config) continue;
    Trial trial = make_trial(family, std::move(problem), *config);
    if (stream.firsts.insert(trial.id).second) stream.first.push_back(std::move(trial));
  }
}

double Search::limit() const {
  return std::min(static_cast<double>(stream_limit_) * static_cast<double>(streams_.size()),
                  static_cast<double>(total_limit_));
}

std::int64_t Search::room(const Stream& stream) const {
  if (!stream.strategy || (stream.in_flight > 0 && hopeless(stream))) return 0;
  std::int64_t most = stream_limit_ - stream.counted;
  if (adapts()) most = std::min(most, static_cast<std::int64_t>(width_));
  // The default config's time gives the problem its weight.
  if (options().tuning && stream.asked() == stream.in_flight) most = 1;
  return most - stream.in_flight;
}

/// What is in flight counts as not applying, so the answer does not depend on when trials end.
bool Search::hopeless(const Stream& stream) const {
  const bool replaces = options().trials || options().strategy == "hunt";
  return replaces &&
         (stream.inapplicable + stream.in_flight) / kInapplicablePerTrial > stream.counted;
}

/// A search gains less with each trial, about as the square of their number. So a problem's share
/// of the trials follows the root of its share of the application's time.
double Search::urgency(std::size_t index) const {
  const Stream& stream = streams_[index];
  const auto asked = static_cast<double>(stream.asked());
  if (options().tuning && asked == 0) return kUrgent * stream.calls;
  if (options().tuning && options().time_s)
    return stream.calls * (stream.best_us > 0 ? stream.best_us : kUntimedUs) / (asked * asked);
  const bool in_groups = learns_ && !options().time_s && options().per_problem;
  const std::size_t group = in_groups ? index / kSideBySide : 0;
  return -asked - (0x1p32 * static_cast<double>(group));
}

double Search::urgency() const {
  if (open_.empty() || counted_ + std::ssize(in_flight_) >= total_limit_) return -INFINITY;
  return batch_ > 0 ? INFINITY : -open_.begin()->first;
}

void Search::requeue(std::size_t index) {
  Stream& stream = streams_[index];
  if (!std::isnan(stream.place)) open_.erase({stream.place, index});
  stream.place = room(stream) > 0 ? -urgency(index) : NAN;
  if (!std::isnan(stream.place)) {
    open_.emplace(stream.place, index);
  } else if (index == current_) {
    batch_ = 0;
  }
  // A strategy that learns holds much memory.
  if (stream.counted >= stream_limit_) stream.strategy.reset();
}

std::optional<Status> Search::done(TrialId id) const {
  // The sweep reaches such a trial only if a value's type has changed, which its id does not show.
  if (results_->is_outside_sweep(id)) return std::nullopt;
  const std::optional<Status> status = results_->status(id);
  const bool again = status && std::ranges::count(options().retry, *status) > 0 &&
                     results_->run_of(id) < retry_before_;
  return again ? std::nullopt : status;
}

std::optional<Trial> Search::ask(std::size_t index) {
  Stream& stream = streams_[index];
  if (!stream.first.empty()) {
    Trial trial = std::move(stream.first.back());
    stream.first.pop_back();
    return trial;
  }
  if (hopeless(stream)) {
    warnings_.push_back(fmt::format("gave up sampling: {} trials did not apply, and {} did",
                                    stream.inapplicable, stream.counted));
    return std::nullopt;
  }
  // With the trials limited, an idle device is better than a trial spent to keep it busy.
  stream.strategy->expect({static_cast<std::size_t>(batch_), options().trials ? SIZE_MAX : width_});
  std::optional<Trial> trial;
  do {
    trial = stream.strategy->ask();
  } while (trial && stream.firsts.contains(trial->id));
  return trial;
}

std::optional<Trial> Search::next() {
  SearchLimit limit;
  while (urgency() > -INFINITY) {
    if (batch_ == 0) {
      current_ = open_.begin()->second;
      // Under a limit for the whole sweep, a turn leaves the other problems their share.
      const std::int64_t share =
          (total_limit_ - counted_ - std::ssize(in_flight_)) / std::ssize(open_);
      batch_ = learns_
                   ? std::min(room(streams_[current_]), std::clamp<std::int64_t>(share, 1, kBatch))
                   : 1;
    }
    Stream& stream = streams_[current_];
    std::optional<Trial> trial = ask(current_);
    --batch_;
    bool starts = false;
    if (!trial) {
      close(current_);
    } else if (const auto status = done(trial->id)) {
      take(stream, adapts() ? results_->get(trial->id) : Record{.outcome = {*status}}, {});
      ++resumed_;
    } else if (in_flight_.try_emplace(trial->id, current_).second) {
      ++stream.in_flight;
      starts = true;
    }
    requeue(current_);
    if (starts) return trial;
    if (limit.reached() && !trial && !open_.empty())
      limit.give_up(space_->sweep().family.files.manifest.name + ": few problems have a config");
  }
  return std::nullopt;
}

void Search::close(std::size_t index) {
  Stream& stream = streams_[index];
  stream.strategy.reset();
  if (stream.entries.empty() || stream.asked() > 0 || space_->sweep().baseline) return;
  std::string problem;
  for (std::size_t i = 0; i < stream.entries.front().size(); ++i) {
    if (const auto& value = stream.entries.front()[i])
      problem += fmt::format(" {}={}", space_->sweep().family.parameters[i].name, value->str());
  }
  warnings_.push_back("the constraints leave no config for" + problem);
}

void Search::finished(const Record& record, const std::string& model) {
  const auto entry = in_flight_.extract(record.trial.id);
  if (entry.empty()) return;
  Stream& stream = streams_[entry.mapped()];
  --stream.in_flight;
  take(stream, record, model);
  requeue(entry.mapped());
}

void Search::take(Stream& stream, const Record& record, const std::string& model) {
  const bool counts = options().counts(record.outcome.status);
  ++(counts ? stream.counted : stream.inapplicable);
  counted_ += counts ? 1 : 0;
  stream.best_us = std::fmin(stream.best_us, record.time_us);
  // If the default config does not fit in memory, the problem's own buffers are the cause.
  if (options().tuning && record.outcome.status == Status::too_large && stream.counted == 0)
    stream.strategy.reset();
  if (stream.strategy) stream.strategy->tell(record.trial, record.time_us, model);
}

}  // namespace ksweep::orchestrator
