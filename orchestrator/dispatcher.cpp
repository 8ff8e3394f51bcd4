#include "orchestrator/dispatcher.hpp"

#include <algorithm>

#include "common/support/clock.hpp"
#include "common/support/overloaded.hpp"
#include "common/support/wire.hpp"
#include "common/sweep/strategies.hpp"
#include "orchestrator/space/count.hpp"
#include "orchestrator/space/search_limit.hpp"

namespace ksweep::orchestrator {
namespace {

constexpr std::size_t kLargestWindow = 16384;
constexpr std::size_t kWindowPerWorker = 64;
constexpr std::size_t kTrialsCheckedFirst = 2048;
/// Adaptive searches keep at most this multiple of the pipeline's capacity in flight, so that
/// proposals use recent results.
constexpr std::size_t kAdaptiveCapacities = 4;
/// The longest time spent proposing in one step. More would starve rank 0's own worker, which
/// shares this thread.
constexpr double kLongestProposalS = 0.002;
/// While there are trials to deal, a window is drawn in slices this long, so that no request waits.
constexpr double kDrawingSliceS = 0.01;
/// If draws take this long on average, and this long in all, their trials are dealt without waiting
/// for a full window.
constexpr double kSlowDrawS = 0.005, kLongestSlowSamplingS = 0.25;

std::vector<std::string> models_of(const std::vector<WorkerInfo>& workers) {
  std::vector<std::string> models(workers.size());
  std::ranges::transform(workers, models.begin(),
                         [](const WorkerInfo& worker) { return worker.device.model(); });
  return models;
}

std::vector<std::size_t> compilers_of(const std::vector<WorkerInfo>& workers) {
  std::vector<std::size_t> counts(workers.size());
  std::ranges::transform(workers, counts.begin(), [](const WorkerInfo& worker) {
    return static_cast<std::size_t>(worker.compilers);
  });
  return counts;
}

RetimingSchedule::Operations operations_of(std::span<const Sweep> sweeps) {
  RetimingSchedule::Operations names;
  for (const Sweep& sweep : sweeps) names[sweep.family.name] = sweep.family.operation.name;
  return names;
}

RetimingSchedule::Baselines baselines_of(std::span<const Sweep> sweeps) {
  RetimingSchedule::Baselines ids;
  for (const Sweep& sweep : sweeps) {
    for (const PartialPoint& pinned : sweep.problems) {
      if (!sweep.baseline) break;
      const Point problem = problem_of(sweep.family, pinned);
      ids[{sweep.family.name, hash_point(problem)}] =
          make_trial(sweep.family, problem, {pinned.back().value()}).id;
    }
  }
  return ids;
}

RetimingSchedule::Calls calls_of(std::span<const Sweep> sweeps) {
  RetimingSchedule::Calls calls;
  for (const Sweep& sweep : sweeps) {
    for (std::size_t i = 0; sweep.options.tuning && i < sweep.problems.size(); ++i)
      calls[{sweep.family.name, hash_point(problem_of(sweep.family, sweep.problems[i]))}] =
          sweep.calls[i];
  }
  return calls;
}

std::size_t pipeline_capacity(const std::vector<WorkerInfo>& workers) {
  std::size_t capacity = 0;
  for (const std::size_t compilers : compilers_of(workers)) capacity += compilers + 2;
  return capacity;
}

}  // namespace

TrialDispatcher::FamilySearch::FamilySearch(const Sweep& sweep, const Results& results,
                                            const DeviceFacts& device, std::size_t capacity)
    : space(sweep, device),
      planner(sweep.family, device),
      defaults(sweep.family, device),
      search(space, results, capacity) {}

TrialDispatcher::TrialDispatcher(std::span<const Sweep> sweeps, const Results& results,
                                 const std::vector<WorkerInfo>& workers, SendToWorker send)
    : sweeps_(sweeps),
      results_(&results),
      run_(std::ssize(results.runs())),
      send_(std::move(send)),
      models_(models_of(workers)),
      pipeline_capacity_(pipeline_capacity(workers)),
      scheduler_(compilers_of(workers)),
      finals_(results, models_, operations_of(sweeps), baselines_of(sweeps), calls_of(sweeps)),
      interrupted_(results),
      local_results_(interrupted_.crashed_finalists(results)) {
  for (const Sweep& sweep : sweeps) {
    const FamilySearch& family =
        families_.emplace_back(sweep, results, workers.front().device, pipeline_capacity_);
    if (sweep.baseline) continue;
    const SpaceSize own = count_with_exclusions(family.space);
    space_size_.valid += own.valid;
    space_size_.exact = space_size_.exact && own.exact;
    space_size_.excluded.insert(space_size_.excluded.end(), own.excluded.begin(),
                                own.excluded.end());
  }
  if (space_size_.exact && space_size_.valid == 0) fail_empty();
  if (space_size_.valid == 0) space_size_.valid = NAN;
  sample();
  if (sampled_ == 0 && resumed() == 0 && !sampling_failure_.empty()) throw Error(sampling_failure_);
  if (sampled_ == 0 && resumed() == 0) fail_empty();
  std::size_t checked = 0;
  for (const auto& [id, bytes] : trials_) {
    if (++checked > kTrialsCheckedFirst) break;
    const auto task = wire::decode<Task>(bytes);
    FamilySearch& family = families_[task.family];
    family.planner.plan(task.trial, family.defaults.of(task.trial));
  }
}

double TrialDispatcher::resumed() const {
  std::size_t sum = 0;
  for (const FamilySearch& family : families_) sum += family.search.resumed();
  return static_cast<double>(sum);
}

double TrialDispatcher::limit() const {
  double sum = 0;
  for (const FamilySearch& family : families_) sum += family.search.limit();
  return sum;
}

std::vector<std::string> TrialDispatcher::warnings() const {
  std::vector<std::string> all;
  for (const FamilySearch& family : families_)
    std::ranges::copy(family.search.warnings(), std::back_inserter(all));
  if (!sampling_failure_.empty() && sweeps_.front().options.time_s)
    all.push_back("gave up sampling: " + sampling_failure_);
  return all;
}

bool TrialDispatcher::settled() const {
  return std::ranges::all_of(families_, &Search::over, &FamilySearch::search) &&
         std::ranges::any_of(families_, &Search::has_settled_problem, &FamilySearch::search);
}

void TrialDispatcher::fail_empty() const {
  const Sweep& sweep = sweeps_.front();
  std::string causes = exclusion_lines(sweep, space_size_);
  if (causes.empty()) {
    causes = sweep.options.problems.empty()
                 ? ": a parameter has no value"
                 : ": no listed problem has the values that were asked for";
  }
  fail("{}: the space is empty{}", sweep.family.files.manifest.name, causes);
}

/// The scheduler reorders a window's trials. Under a budget the windows start small and double,
/// so that the trials done when time runs out are still spread over the whole space.
std::size_t TrialDispatcher::window_size() const {
  if (!sampling_failure_.empty()) return 0;
  if (slow_draws_ && !scheduler_is_empty()) return 0;
  if (families_.front().search.adapts()) {
    const std::size_t most = kAdaptiveCapacities * pipeline_capacity_;
    return most - std::min(most, scheduler_.dealt() + scheduler_.undealt());
  }
  const std::size_t least = kWindowPerWorker * models_.size();
  const std::size_t window = std::max(
      least, sweeps_.front().options.time_s ? std::min(sampled_, kLargestWindow) : kLargestWindow);
  return scheduler_.undealt() > window / 4 ? 0 : window;
}

std::optional<Task> TrialDispatcher::draw() try {
  while (true) {
    double waiting = -INFINITY;
    for (const FamilySearch& each : families_)
      waiting = std::max(waiting, each.search.waiting_priority());
    // A vendor's trial needs no build, so one for each device fills the time that builds leave
    // idle.
    const auto priority = [&](const FamilySearch& each) {
      const bool fills = each.space.sweep().baseline && each.search.in_flight() < models_.size();
      return fills || each.search.priority() >= waiting ? each.search.priority() : -INFINITY;
    };
    const auto family = std::ranges::max_element(families_, {}, priority);
    if (priority(*family) == -INFINITY) return std::nullopt;
    if (auto trial = family->search.next()) {
      const double survey_s = family->search.survey_s(trial->id);
      return Task{std::move(*trial),
                  {},
                  NAN,
                  static_cast<std::size_t>(family - families_.begin()),
                  survey_s};
    }
  }
} catch (const TooSparse& error) {
  sampling_failure_ = error.what();
  return std::nullopt;
}

void TrialDispatcher::end_if_stuck() {
  if (sampling_failure_.empty() || !run_in_isolation_.empty() || !scheduler_is_empty()) return;
  // A budget asks for what can be done in the time; without one, the sweep is incomplete.
  if (!sweeps_.front().options.time_s) throw Error(sampling_failure_);
  start_finals();
}

void TrialDispatcher::sample() {
  if (isolating_ && !scheduler_is_empty()) return;
  isolating_ = !run_in_isolation_.empty();
  if (!isolating_) {
    fill_window();
  } else if (scheduler_is_empty()) {
    scheduler_.add({enqueue(run_in_isolation_.back())});
    run_in_isolation_.pop_back();
  }
}

void TrialDispatcher::fill_window() {
  if (window_.drawn == 0) window_.size = window_size();
  const double start_s = now_s();
  const double earlier_s = window_.spent_s;
  const bool adapts = families_.front().search.adapts();
  while (window_.drawn < window_.size) {
    if (window_.spent_s - earlier_s > kDrawingSliceS && scheduler_.undealt() > 0) return;
    std::optional<Task> task = draw();
    if (!task) break;
    ++sampled_;
    if (auto record = result_without_running(*task)) {
      families_[task->family].search.finished(*record);
      local_results_.push_back(std::move(*record));
    } else if (interrupted_.must_run_alone(task->trial.id)) {
      run_in_isolation_.push_back(std::move(*task));
    } else {
      window_.items.push_back(enqueue(*task));
    }
    window_.spent_s = earlier_s + now_s() - start_s;
    const auto drawn = static_cast<double>(++window_.drawn);
    slow_draws_ = !adapts && window_.spent_s > std::max(kLongestSlowSamplingS, drawn * kSlowDrawS);
    if (slow_draws_ || (adapts && window_.spent_s > kLongestProposalS)) break;
  }
  if (!window_.items.empty()) scheduler_.add(window_.items);
  window_ = {};
}

/// A hunt draws many shapes that cannot fit, so their memory is worked out here. For other
/// strategies that is left to the workers, which share the cost.
std::optional<Record> TrialDispatcher::result_without_running(const Task& task) {
  const Sweep& sweep = sweeps_[task.family];
  if (auto crash = interrupted_.crash_record(sweep.family.name, task.trial)) return crash;
  if (!strategy_traits(sweep.options.strategy).hunts_bugs) return std::nullopt;
  try {
    FamilySearch& family = families_[task.family];
    const auto planned = family.planner.plan(task.trial, family.defaults.of(task.trial));
    const auto* refusal = std::get_if<Refusal>(&planned);
    if (refusal == nullptr || refusal->status != Status::too_large) return std::nullopt;
    return Record{.family = sweep.family.name,
                  .trial = task.trial,
                  .outcome = {refusal->status, refusal->message},
                  .run = run_};
  } catch (const Error&) {
    return std::nullopt;  // The worker records a broken expression.
  }
}

Scheduler::Item TrialDispatcher::enqueue(const Task& task) {
  const Scheduler::Item item{task.trial.id,
                             families_[task.family].planner.binary_key(task.trial) + task.family,
                             hash_point(task.trial.problem) + task.family};
  trials_.emplace(item.id, wire::encode(task)).first->second.shrink_to_fit();
  return item;
}

std::size_t TrialDispatcher::family_index(const std::string& family) const {
  const auto name = [](const Sweep& sweep) -> const std::string& { return sweep.family.name; };
  return static_cast<std::size_t>(std::ranges::find(sweeps_, family, name) - sweeps_.begin());
}

void TrialDispatcher::on(std::size_t rank, const Record& record) {
  scheduler_.finished(rank, record.trial.id);
  for (FamilySearch& family : families_) family.search.finished(record, models_[rank]);
  trials_.erase(record.trial.id);
  finals_due_ = true;
}

void TrialDispatcher::on(std::size_t rank, const Retiming& /*final*/) {
  finals_.finished(rank);
  finals_due_ = true;
}

void TrialDispatcher::reassign_work_of(std::size_t rank) {
  scheduler_.dismiss(rank);
  finals_.dismiss(rank);
  finals_due_ = true;
}

void TrialDispatcher::admit(std::size_t rank) {
  finals_.admit(rank);
  finals_due_ = true;
}

void TrialDispatcher::start_finals() {
  retiming_ = true;
  scheduler_.drain();
}

Task TrialDispatcher::complete_task(Task task, std::size_t rank) {
  task.reference_config = families_[task.family].defaults.of(task.trial);
  // If a score is a time, the best one lets the executor stop timing a clear loser.
  if (sweeps_.front().options.objective.empty())
    task.best_us =
        results_->best_score(sweeps_[task.family].family.name, task.trial.problem, models_[rank]);
  return task;
}

bool TrialDispatcher::step(double left_s) {
  if (!retiming_) sample();
  if (!retiming_) end_if_stuck();
  if (!retiming_ && std::ranges::all_of(families_, &Search::over, &FamilySearch::search))
    start_finals();
  for (const Scheduler::Action& action : scheduler_.actions()) {
    std::visit(
        Overloaded{[&](const Scheduler::Assign& deal) {
                     Batch batch;
                     for (const TrialId id : deal.ids)
                       batch.tasks.push_back(
                           complete_task(wire::decode<Task>(trials_.at(id)), deal.worker));
                     send_(deal.worker, std::move(batch));
                   },
                   [&](const Scheduler::Recall& back) { send_(back.worker, Recall{back.count}); }},
        action);
  }
  if (retiming_ && std::exchange(finals_due_, false)) {
    for (auto& [worker, finalists, turns] : finals_.assign(left_s)) {
      Retime retime{{}, turns};
      for (Record& finalist : finalists)
        retime.tasks.push_back(complete_task(
            {std::move(finalist.trial), {}, NAN, family_index(finalist.family)}, worker));
      send_(worker, std::move(retime));
    }
  }
  return retiming_ && scheduler_.dealt() == 0 && finals_.idle();
}

}  // namespace ksweep::orchestrator
