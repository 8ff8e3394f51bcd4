#include "orchestrator/dispatcher.hpp"

#include <algorithm>

#include "common/support/clock.hpp"
#include "common/support/overloaded.hpp"
#include "common/support/wire.hpp"
#include "orchestrator/space/census.hpp"
#include "orchestrator/space/search_limit.hpp"

namespace ksweep::orchestrator {
namespace {

constexpr std::size_t kWindow = 16384;
constexpr std::size_t kWindowPerWorker = 64;
constexpr std::size_t kTrialsCheckedFirst = 2048;
/// Under a search that adapts, this many widths of trials are out, over all problems.
constexpr std::size_t kWidthsOut = 4;
/// Rank 0 has a device to keep busy too.
constexpr double kProposingS = 0.002;
/// Where draws are this slow, the trials are dealt without waiting for a full window.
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

std::size_t width_of(const std::vector<WorkerInfo>& workers) {
  std::size_t width = 0;
  for (const std::size_t compilers : compilers_of(workers)) width += compilers + 2;
  return width;
}

}  // namespace

TrialDispatcher::Part::Part(const Sweep& sweep, const Results& results, const DeviceFacts& device,
                            std::size_t width)
    : space(sweep, device),
      planner(sweep.family, device),
      references(sweep.family, device),
      search(space, results, width) {}

TrialDispatcher::TrialDispatcher(std::span<const Sweep> sweeps, const Results& results,
                                 const std::vector<WorkerInfo>& workers, SendToWorker send)
    : sweeps_(sweeps),
      results_(&results),
      run_(std::ssize(results.runs())),
      send_(std::move(send)),
      models_(models_of(workers)),
      width_(width_of(workers)),
      scheduler_(compilers_of(workers)),
      finals_(results, models_, operations_of(sweeps)),
      interrupted_(results),
      verdicts_(interrupted_.verdicts_on_finalists(results)) {
  for (const Sweep& sweep : sweeps) {
    const Part& part = parts_.emplace_back(sweep, results, workers.front().device, width_);
    if (sweep.baseline) continue;
    const SpaceSize own = count_with_exclusions(part.space);
    census_.valid += own.valid;
    census_.exact = census_.exact && own.exact;
    census_.excluded.insert(census_.excluded.end(), own.excluded.begin(), own.excluded.end());
  }
  if (census_.exact && census_.valid == 0) fail_empty();
  if (census_.valid == 0) census_.valid = NAN;
  sample();
  if (sampled_ == 0 && resumed() == 0 && !gave_up_.empty()) throw Error(gave_up_);
  if (sampled_ == 0 && resumed() == 0) fail_empty();
  std::size_t checked = 0;
  for (const auto& [id, bytes] : trials_) {
    if (++checked > kTrialsCheckedFirst) break;
    const auto task = wire::decode<Task>(bytes);
    Part& part = parts_[task.family];
    part.planner.plan(task.trial, part.references.of(task.trial));
  }
}

double TrialDispatcher::resumed() const {
  std::size_t sum = 0;
  for (const Part& part : parts_) sum += part.search.resumed();
  return static_cast<double>(sum);
}

double TrialDispatcher::limit() const {
  double sum = 0;
  for (const Part& part : parts_) sum += part.search.limit();
  return sum;
}

std::vector<std::string> TrialDispatcher::warnings() const {
  std::vector<std::string> all;
  for (const Part& part : parts_)
    std::ranges::copy(part.search.warnings(), std::back_inserter(all));
  if (!gave_up_.empty() && sweeps_.front().options.time_s)
    all.push_back("gave up sampling: " + gave_up_);
  return all;
}

void TrialDispatcher::fail_empty() const {
  const Sweep& sweep = sweeps_.front();
  std::string causes = exclusion_lines(sweep, census_);
  if (causes.empty()) {
    causes = sweep.options.problems.empty()
                 ? ": a parameter has no value"
                 : ": no listed problem has the values that were asked for";
  }
  fail("{}: the space is empty{}", sweep.family.files.manifest.name, causes);
}

/// The scheduler reorders a window's trials. Under a budget the windows start small and double,
/// so that the trials done when time runs out are still spread over the whole space.
std::size_t TrialDispatcher::wanted() const {
  if (!gave_up_.empty()) return 0;
  if (slow_draws_ && scheduler_.dealt() + scheduler_.undealt() > 0) return 0;
  if (parts_.front().search.adapts()) {
    const std::size_t most = kWidthsOut * width_;
    return most - std::min(most, scheduler_.dealt() + scheduler_.undealt());
  }
  const std::size_t least = kWindowPerWorker * models_.size();
  const std::size_t window =
      std::max(least, sweeps_.front().options.time_s ? std::min(sampled_, kWindow) : kWindow);
  return scheduler_.undealt() > window / 4 ? 0 : window;
}

std::optional<Task> TrialDispatcher::draw() try {
  while (true) {
    const auto part = std::ranges::max_element(
        parts_, {}, [](const Part& each) { return each.search.urgency(); });
    if (part->search.urgency() == -INFINITY) return std::nullopt;
    if (auto trial = part->search.next())
      return Task{std::move(*trial), {}, NAN, static_cast<std::size_t>(part - parts_.begin())};
  }
} catch (const TooSparse& error) {
  gave_up_ = error.what();
  return std::nullopt;
}

void TrialDispatcher::end_if_stuck() {
  if (gave_up_.empty() || !alone_.empty() || scheduler_.dealt() + scheduler_.undealt() > 0) return;
  // A budget asks for what can be done in the time; without one, the sweep is incomplete.
  if (!sweeps_.front().options.time_s) throw Error(gave_up_);
  close_sweep();
}

void TrialDispatcher::sample() {
  if (one_alone_ && scheduler_.dealt() + scheduler_.undealt() > 0) return;
  one_alone_ = !alone_.empty();
  if (one_alone_) {
    if (scheduler_.dealt() + scheduler_.undealt() > 0) return;
    scheduler_.add({take_on(alone_.back())});
    alone_.pop_back();
    return;
  }
  const double start_s = now_s();
  const bool adapts = parts_.front().search.adapts();
  double drawn = 0;
  std::vector<Scheduler::Item> items;
  for (std::size_t left = wanted(); left > 0; --left) {
    std::optional<Task> task = draw();
    if (!task) break;
    ++sampled_;
    if (auto verdict = verdict_on(*task)) {
      parts_[task->family].search.finished(*verdict);
      verdicts_.push_back(std::move(*verdict));
    } else if (interrupted_.must_run_alone(task->trial.id)) {
      alone_.push_back(std::move(*task));
    } else {
      items.push_back(take_on(*task));
    }
    const double spent_s = now_s() - start_s;
    slow_draws_ = !adapts && spent_s > std::max(kLongestSlowSamplingS, ++drawn * kSlowDrawS);
    if (slow_draws_ || (adapts && spent_s > kProposingS)) break;
  }
  if (!items.empty()) scheduler_.add(items);
}

/// A hunt draws many shapes that cannot fit, so it works out their memory here. Otherwise that is
/// left to the workers, who share the cost.
std::optional<Record> TrialDispatcher::verdict_on(const Task& task) {
  const Sweep& sweep = sweeps_[task.family];
  if (auto crash = interrupted_.verdict(sweep.family.name, task.trial)) return crash;
  if (sweep.options.strategy != "hunt") return std::nullopt;
  try {
    Part& part = parts_[task.family];
    const auto planned = part.planner.plan(task.trial, part.references.of(task.trial));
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

Scheduler::Item TrialDispatcher::take_on(const Task& task) {
  const Scheduler::Item item{task.trial.id,
                             parts_[task.family].planner.binary_key(task.trial) + task.family,
                             hash_point(task.trial.problem) + task.family};
  trials_.emplace(item.id, wire::encode(task)).first->second.shrink_to_fit();
  return item;
}

std::size_t TrialDispatcher::part_of(const std::string& family) const {
  const auto name = [](const Sweep& sweep) -> const std::string& { return sweep.family.name; };
  return static_cast<std::size_t>(std::ranges::find(sweeps_, family, name) - sweeps_.begin());
}

void TrialDispatcher::on(std::size_t rank, const Record& record) {
  scheduler_.finished(rank, record.trial.id);
  for (Part& part : parts_) part.search.finished(record, models_[rank]);
  trials_.erase(record.trial.id);
  finals_due_ = true;
}

void TrialDispatcher::on(std::size_t rank, const Retiming& /*final*/) {
  finals_.finished(rank);
  finals_due_ = true;
}

void TrialDispatcher::dismiss(std::size_t rank) {
  scheduler_.dismiss(rank);
  finals_.dismiss(rank);
  finals_due_ = true;
}

void TrialDispatcher::admit(std::size_t rank) {
  finals_.admit(rank);
  finals_due_ = true;
}

void TrialDispatcher::close_sweep() {
  closed_ = true;
  scheduler_.drain();
}

Task TrialDispatcher::for_rank(Task task, std::size_t rank) {
  task.reference_config = parts_[task.family].references.of(task.trial);
  task.best_us =
      results_->best_score(sweeps_[task.family].family.name, task.trial.problem, models_[rank]);
  return task;
}

bool TrialDispatcher::step() {
  if (!closed_) sample();
  if (!closed_) end_if_stuck();
  if (!closed_ && std::ranges::all_of(parts_, &Search::over, &Part::search)) close_sweep();
  for (const Scheduler::Action& action : scheduler_.actions()) {
    std::visit(
        Overloaded{
            [&](const Scheduler::Deal& deal) {
              Batch batch;
              for (const TrialId id : deal.ids)
                batch.tasks.push_back(for_rank(wire::decode<Task>(trials_.at(id)), deal.worker));
              send_(deal.worker, std::move(batch));
            },
            [&](const Scheduler::TakeBack& back) { send_(back.worker, Recall{back.count}); }},
        action);
  }
  if (closed_ && std::exchange(finals_due_, false)) {
    for (auto& [worker, finalists] : finals_.assign()) {
      Retime retime;
      for (Record& finalist : finalists)
        retime.tasks.push_back(
            for_rank({std::move(finalist.trial), {}, NAN, part_of(finalist.family)}, worker));
      send_(worker, std::move(retime));
    }
  }
  return closed_ && scheduler_.dealt() == 0 && finals_.idle();
}

}  // namespace ksweep::orchestrator
