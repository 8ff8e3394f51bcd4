#include "orchestrator/search/search.hpp"

#include <algorithm>

#include "common/support/parse.hpp"
#include "orchestrator/space/default_configs.hpp"
#include "orchestrator/space/space_iterator.hpp"

namespace ksweep::orchestrator {
namespace {

constexpr std::size_t kMaxProblems = 100'000;
/// Trials that do not apply are replaced, but at most this many for each trial that counts.
constexpr std::int64_t kInapplicablePerTrial = 1000;
/// A learning strategy proposes a problem's trials in batches of this size, which share the cost of
/// the proposal and of the reference.
constexpr std::int64_t kBatch = 4;
/// Without a time budget, only this many problems are searched at once. The devices can then keep
/// their data, and later problems learn from finished searches.
constexpr std::size_t kConcurrentProblems = 32;
/// When tuning, the default configs go first, and then the proposals that promise a gain.
constexpr double kDefaultConfigPriority = 1e100, kPromisePriority = 1e50;
/// A survey is this long, unless one for each problem would take more than this share of the
/// budget.
constexpr double kLongestSurveyS = 0.05, kShareOfFirstSurveys = 0.15;

/// The first run of the current `--retry`. An interrupted retry continues, and does not repeat the
/// trials that it has already repeated.
std::int64_t start_of_retry(const Results& results, const RunOptions& options) {
  std::int64_t first = 0;
  for (const RunInfo& run : results.runs()) {
    if (run.complete || run.retry != options.retried()) first = run.index + 1;
  }
  return first;
}

}  // namespace

Search::Search(const Space& space, const Results& results, std::size_t pipeline_capacity)
    : space_(&space),
      results_(&results),
      pipeline_capacity_(pipeline_capacity),
      traits_(strategy_traits(options().strategy)),
      retry_before_(start_of_retry(results, options())) {
  (traits_.learns && !options().per_problem ? total_limit_ : per_search_limit_) =
      options().trials.value_or(INT64_MAX);
  const StrategyFactory make = strategy_factory(options().strategy);
  const auto seed = static_cast<std::uint64_t>(options().seed);
  if (options().per_problem || traits_.learns) {
    list_problems();
    for (ProblemSearch& search : searches_) search.strategy = make(space, search.entries, seed);
  } else {
    searches_.push_back({.strategy = make(space, space.sweep().problems, seed)});
  }
  if (space.sweep().baseline) {
    survey_s_ =
        std::min(kLongestSurveyS, kShareOfFirstSurveys * options().time_s.value_or(INFINITY) /
                                      static_cast<double>(searches_.size()));
  }
  if (traits_.learns) learn_from_results();
  if (options().tuning && !space.sweep().baseline) put_defaults_first();
  for (std::size_t i = 0; i < searches_.size(); ++i) requeue(i);
}

void Search::list_problems() {
  const Sweep& sweep = space_->sweep();
  for (SpaceIterator iterator(*space_, sweep.problems, sweep.family.problem_size);
       iterator.next();) {
    const Point problem = iterator.scope().problem();
    const auto [known, inserted] =
        search_of_problem_.try_emplace(hash_point(problem), searches_.size());
    if (inserted) searches_.emplace_back();
    ProblemSearch& search = searches_[known->second];
    search.prospects.calls += sweep.calls.empty() ? 1 : sweep.calls[iterator.entry()];
    PartialPoint entry = sweep.problems[iterator.entry()];
    std::ranges::copy(problem, entry.begin());
    if (inserted || entry != search.entries.back()) search.entries.push_back(std::move(entry));
    if (searches_.size() > kMaxProblems) {
      fail("{} takes at most {} problems; list them, or narrow the ranges",
           traits_.learns ? "--strategy " + options().strategy : "--per-problem", kMaxProblems);
    }
  }
}

void Search::learn_from_results() {
  Scope scope = space_->scope();
  Record record;
  for (std::size_t row = 0; row < results_->size(); ++row) {
    results_->read(row, record);
    const auto found = search_of_problem_.find(hash_point(record.trial.problem));
    if (record.family != space_->sweep().family.name || found == search_of_problem_.end()) continue;
    ProblemSearch& search = searches_[found->second];
    scope.set(record.trial.problem, record.trial.config);
    if (results_->is_outside_sweep(record.trial.id) ||
        !space_->holds(search.entries.front(), scope))
      continue;
    search.already_issued.insert(record.trial.id);
    if (earlier_status(record.trial.id)) {
      count_earlier(search, record, results_->worker(record).device.model());
    } else {
      search.priority_trials.push_back(record.trial);
    }
  }
}

void Search::put_defaults_first() {
  const Family& family = space_->sweep().family;
  DefaultConfigs defaults(family, space_->device());
  for (ProblemSearch& search : searches_) {
    Point problem = problem_of(family, search.entries.front());
    const std::optional<Point> config = defaults.default_config(problem);
    if (!config) continue;
    Trial trial = make_trial(family, std::move(problem), *config);
    if (search.already_issued.insert(trial.id).second)
      search.priority_trials.push_back(std::move(trial));
  }
}

double Search::limit() const {
  return std::min(static_cast<double>(per_search_limit_) * static_cast<double>(searches_.size()),
                  static_cast<double>(total_limit_));
}

std::int64_t Search::free_slots(const ProblemSearch& search) const {
  if (!search.strategy && search.proposed.empty()) return 0;
  if (is_settled(search)) return 0;
  if (search.in_flight > 0 && too_many_invalid(search)) return 0;
  std::int64_t most = per_search_limit_ - search.counted;
  if (adapts()) most = std::min(most, static_cast<std::int64_t>(pipeline_capacity_));
  // The default config runs alone first, since its time sets the problem's priority.
  if (options().tuning && search.issued() == search.in_flight) most = 1;
  return most - search.in_flight;
}

/// Whether to give up on a search. Trials in flight count as not applying, so that the answer does
/// not depend on the order in which they end.
bool Search::too_many_invalid(const ProblemSearch& search) const {
  const bool replaces = options().trials || traits_.hunts_bugs;
  return replaces &&
         (search.inapplicable + search.in_flight) / kInapplicablePerTrial > search.counted;
}

/// `--trials` asks for its number of trials, and a search that does not learn has no trend to
/// judge.
bool Search::is_settled(const ProblemSearch& search) const {
  return shares_time() && !options().trials && (traits_.learns || space_->sweep().baseline) &&
         search.prospects.is_settled() && promised_gain(search) == 0;
}

bool Search::has_settled_problem() const {
  return std::ranges::any_of(searches_, [&](const auto& search) { return is_settled(search); });
}

/// Two more proposals must be waiting, since only a trial with a survey brings further ones.
double Search::promised_gain(const ProblemSearch& search) {
  return search.proposed.size() > 2 ? search.prospects.gain_of(search.proposed.begin()->first) : 0;
}

double Search::priority_of(std::size_t index) const {
  const ProblemSearch& search = searches_[index];
  const auto issued = static_cast<double>(search.issued());
  if (options().tuning && issued == 0) return kDefaultConfigPriority * search.prospects.calls;
  if (shares_time())
    return std::max(kPromisePriority * promised_gain(search), search.prospects.gain_per_s());
  const bool in_groups = traits_.learns && !options().time_s && options().per_problem;
  const std::size_t group = in_groups ? index / kConcurrentProblems : 0;
  return -issued - (0x1p32 * static_cast<double>(group));
}

double Search::priority() const {
  if (queue_.empty() || counted_ + std::ssize(in_flight_) >= total_limit_) return -INFINITY;
  return batch_left_ > 0 ? INFINITY : -queue_.begin()->first;
}

double Search::waiting_priority() const {
  double highest = -INFINITY;
  for (const std::size_t index : full_) highest = std::max(highest, priority_of(index));
  return highest;
}

void Search::requeue(std::size_t index) {
  ProblemSearch& search = searches_[index];
  if (!std::isnan(search.queue_key)) queue_.erase({search.queue_key, index});
  search.queue_key = free_slots(search) > 0 ? -priority_of(index) : NAN;
  if (!std::isnan(search.queue_key)) {
    queue_.emplace(search.queue_key, index);
  } else if (index == current_) {
    batch_left_ = 0;
  }
  full_.erase(index);
  if (shares_time() && std::cmp_greater_equal(search.in_flight, pipeline_capacity_))
    full_.insert(index);
  // A strategy that learns holds much memory.
  if (search.counted >= per_search_limit_) search.strategy.reset();
}

std::optional<Status> Search::earlier_status(TrialId id) const {
  // The sweep reaches such a trial only if a value's type has changed, which its id does not show.
  if (results_->is_outside_sweep(id)) return std::nullopt;
  const std::optional<Status> status = results_->status(id);
  const bool again = status && std::ranges::count(options().retry, *status) > 0 &&
                     results_->run_of(id) < retry_before_;
  return again ? std::nullopt : status;
}

std::optional<Trial> Search::next_of(std::size_t index) {
  ProblemSearch& search = searches_[index];
  if (!search.priority_trials.empty()) {
    Trial trial = std::move(search.priority_trials.back());
    search.priority_trials.pop_back();
    return trial;
  }
  if (!search.proposed.empty()) return search.proposed.extract(search.proposed.begin()).mapped();
  if (!search.strategy) return std::nullopt;
  if (too_many_invalid(search)) {
    warnings_.push_back(fmt::format("gave up sampling: {} trials did not apply, and {} did",
                                    search.inapplicable, search.counted));
    return std::nullopt;
  }
  // With a limit on trials, an idle device is better than a trial spent only to keep it busy.
  search.strategy->expect(
      {static_cast<std::size_t>(batch_left_), options().trials ? SIZE_MAX : pipeline_capacity_});
  std::optional<Trial> trial;
  do {
    trial = search.strategy->ask();
  } while (trial && search.already_issued.contains(trial->id));
  return trial;
}

std::optional<Trial> Search::next() {
  SearchLimit limit;
  while (priority() > -INFINITY) {
    if (batch_left_ == 0) {
      current_ = queue_.begin()->second;
      // Under a limit for the whole sweep, a batch must leave the other problems their share.
      const std::int64_t share =
          (total_limit_ - counted_ - std::ssize(in_flight_)) / std::ssize(queue_);
      batch_left_ = traits_.learns ? std::min(free_slots(searches_[current_]),
                                              std::clamp<std::int64_t>(share, 1, kBatch))
                                   : 1;
    }
    ProblemSearch& search = searches_[current_];
    // A survey would only hold up the proof of a gain.
    const double survey_s = promised_gain(search) > 0 ? 0 : survey_s_;
    std::optional<Trial> trial = next_of(current_);
    --batch_left_;
    bool starts = false;
    if (!trial) {
      end_search(current_);
    } else if (const auto status = earlier_status(trial->id)) {
      count_earlier(search, adapts() ? results_->get(trial->id) : Record{.outcome = {*status}}, {});
    } else if (in_flight_.try_emplace(trial->id, current_, survey_s).second) {
      search.prospects.start(survey_s);
      ++search.in_flight;
      starts = true;
    }
    requeue(current_);
    if (starts) return trial;
    if (limit.reached() && !trial && !queue_.empty())
      limit.give_up(space_->sweep().family.files.manifest.name + ": few problems have a config");
  }
  return std::nullopt;
}

void Search::end_search(std::size_t index) {
  ProblemSearch& search = searches_[index];
  search.strategy.reset();
  if (search.entries.empty() || search.issued() > 0 || space_->sweep().baseline) return;
  std::string problem;
  for (std::size_t i = 0; i < search.entries.front().size(); ++i) {
    if (const auto& value = search.entries.front()[i])
      problem += fmt::format(" {}={}", space_->sweep().family.parameters[i].name, value->str());
  }
  warnings_.push_back("the constraints leave no config for" + problem);
}

void Search::finished(const Record& record, const std::string& model) {
  const auto entry = in_flight_.extract(record.trial.id);
  if (entry.empty()) {
    const auto rival = options().tuning ? search_of_problem_.find(hash_point(record.trial.problem))
                                        : search_of_problem_.end();
    if (rival == search_of_problem_.end()) return;
    searches_[rival->second].prospects.add_score_of_any(record.score());
    requeue(rival->second);
    return;
  }
  const auto [index, survey_s] = entry.mapped();
  ProblemSearch& search = searches_[index];
  --search.in_flight;
  search.prospects.finish(record, survey_s);
  count_result(search, record, model);
  requeue(index);
}

void Search::take_proposals(ProblemSearch& search, const Record& record) const {
  if (!space_->sweep().baseline) return;
  search.already_issued.insert(record.trial.id);
  for (const std::string_view word : words(record.outcome.proposals)) {
    const auto [name, time_us] = split_assignment(word).value_or(Assignment{word, ""});
    Trial trial = make_trial(space_->sweep().family, record.trial.problem, {std::string(name)});
    if (search.already_issued.insert(trial.id).second)
      search.proposed.emplace(parse_real(time_us).value_or(INFINITY), std::move(trial));
  }
}

void Search::count_earlier(ProblemSearch& search, const Record& record, const std::string& model) {
  search.prospects.add_earlier(record);
  count_result(search, record, model);
  ++resumed_;
}

void Search::count_result(ProblemSearch& search, const Record& record, const std::string& model) {
  const bool counts = options().counts(record.outcome.status);
  ++(counts ? search.counted : search.inapplicable);
  counted_ += counts ? 1 : 0;
  take_proposals(search, record);
  // If the default config does not fit in memory, the problem's own buffers are the cause.
  if (options().tuning && record.outcome.status == Status::too_large && search.counted == 0)
    search.strategy.reset();
  if (search.strategy) search.strategy->tell(record.trial, record.score(), model);
}

}  // namespace ksweep::orchestrator
