#include "orchestrator/dealer.hpp"

#include <algorithm>

#include "common/support/overloaded.hpp"
#include "common/support/wire.hpp"
#include "orchestrator/space/census.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kWindow = 16384;
constexpr std::size_t kWindowPerWorker = 64;
constexpr std::size_t kTrialsCheckedFirst = 2048;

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

}  // namespace

Dealer::Dealer(const Sweep& sweep, const Results& results, const std::vector<WorkerInfo>& workers,
               SendToWorker send)
    : sweep_(&sweep),
      results_(&results),
      run_(std::ssize(results.runs())),
      send_(std::move(send)),
      models_(models_of(workers)),
      space_(sweep, workers.front().device),
      census_(take_census(space_)),
      planner_(sweep.family, workers.front().device),
      references_(sweep.family, workers.front().device),
      search_(space_, results),
      scheduler_(compilers_of(workers)),
      finals_(results, models_),
      suspects_(results),
      verdicts_(suspects_.verdicts_on_finalists(results)) {
  if (census_.exact && census_.valid == 0) fail_empty();
  sample();
  if (sampled_ == 0 && search_.resumed() == 0) fail_empty();
  std::size_t checked = 0;
  for (const auto& [id, bytes] : trials_) {
    if (++checked > kTrialsCheckedFirst) break;
    const auto trial = wire::decode<Trial>(bytes);
    planner_.plan(trial, references_.of(trial));
  }
}

void Dealer::fail_empty() const {
  std::string causes;
  for (std::size_t i = 0; i < census_.excluded.size(); ++i) {
    if (census_.excluded[i].points == 0) continue;
    causes += fmt::format("\n  {}: \"{}\" excludes {:.15g}", sweep_->constraints[i].origin(),
                          census_.excluded[i].constraint, census_.excluded[i].points);
  }
  if (causes.empty()) {
    causes = sweep_->options.problems.empty()
                 ? ": a parameter has no value"
                 : ": no listed problem has the values that were asked for";
  }
  fail("{}: the space is empty{}", sweep_->family.files.manifest.name, causes);
}

/// The scheduler reorders a window's trials. Under a budget the windows start small and double,
/// so that the trials done when time runs out are still spread over the whole space.
void Dealer::sample() {
  if (one_alone_ && scheduler_.dealt() + scheduler_.undealt() > 0) return;
  one_alone_ = !alone_.empty();
  if (one_alone_) {
    if (scheduler_.dealt() + scheduler_.undealt() > 0) return;
    scheduler_.add({take_on(alone_.back())});
    alone_.pop_back();
    return;
  }
  const std::size_t least = kWindowPerWorker * models_.size();
  const std::size_t window =
      std::max(least, sweep_->options.time_s ? std::min(sampled_, kWindow) : kWindow);
  if (scheduler_.undealt() > window / 4) return;
  std::vector<Scheduler::Item> items;
  for (std::size_t taken = 0; taken < window; ++taken) {
    std::optional<Trial> trial = search_.next();
    if (!trial) break;
    ++sampled_;
    if (auto verdict = verdict_on(*trial)) {
      search_.finished(trial->id, verdict->outcome.status);
      verdicts_.push_back(std::move(*verdict));
    } else if (suspects_.must_run_alone(trial->id)) {
      alone_.push_back(std::move(*trial));
    } else {
      items.push_back(take_on(*trial));
    }
  }
  if (!items.empty()) scheduler_.add(items);
}

/// A hunt draws many shapes that cannot fit, so it works out their memory here. Otherwise that is
/// left to the workers, who share the cost.
std::optional<Record> Dealer::verdict_on(const Trial& trial) {
  if (auto crash = suspects_.verdict(sweep_->family.name, trial)) return crash;
  if (sweep_->options.strategy != "hunt") return std::nullopt;
  try {
    const auto planned = planner_.plan(trial, references_.of(trial));
    const auto* refusal = std::get_if<Refusal>(&planned);
    if (refusal == nullptr || refusal->status != Status::too_large) return std::nullopt;
    return Record{.family = sweep_->family.name,
                  .trial = trial,
                  .outcome = {refusal->status, refusal->message},
                  .run = run_};
  } catch (const Error&) {
    return std::nullopt;  // The worker records a broken expression.
  }
}

Scheduler::Item Dealer::take_on(const Trial& trial) {
  const Scheduler::Item item{trial.id, planner_.binary_key(trial), hash_point(trial.problem)};
  trials_.emplace(item.id, wire::encode(trial)).first->second.shrink_to_fit();
  return item;
}

void Dealer::on(std::size_t rank, const Record& record) {
  scheduler_.finished(rank, record.trial.id);
  search_.finished(record.trial.id, record.outcome.status);
  trials_.erase(record.trial.id);
  finals_due_ = true;
}

void Dealer::on(std::size_t rank, const Final& /*final*/) {
  finals_.finished(rank);
  finals_due_ = true;
}

void Dealer::dismiss(std::size_t rank) {
  scheduler_.dismiss(rank);
  finals_.dismiss(rank);
  finals_due_ = true;
}

void Dealer::admit(std::size_t rank) {
  finals_.admit(rank);
  finals_due_ = true;
}

void Dealer::close_sweep() {
  closed_ = true;
  scheduler_.drain();
}

Task Dealer::task_of(Trial trial, std::size_t rank) {
  Point reference_config = references_.of(trial);
  const double best_us = results_->best_us(sweep_->family.name, trial.problem, models_[rank]);
  return {std::move(trial), std::move(reference_config), best_us};
}

bool Dealer::step() {
  if (!closed_) sample();
  if (!closed_ && search_.over()) close_sweep();
  for (const Scheduler::Action& action : scheduler_.actions()) {
    std::visit(
        Overloaded{
            [&](const Scheduler::Deal& deal) {
              Batch batch;
              for (const TrialId id : deal.ids)
                batch.tasks.push_back(task_of(wire::decode<Trial>(trials_.at(id)), deal.worker));
              send_(deal.worker, std::move(batch));
            },
            [&](const Scheduler::TakeBack& back) { send_(back.worker, Recall{back.count}); }},
        action);
  }
  if (closed_ && std::exchange(finals_due_, false)) {
    for (FinalsSchedule::Deal& deal : finals_.deals()) {
      Retime retime;
      for (Trial& trial : deal.finalists)
        retime.tasks.push_back(task_of(std::move(trial), deal.worker));
      send_(deal.worker, std::move(retime));
    }
  }
  return closed_ && scheduler_.dealt() == 0 && finals_.idle();
}

}  // namespace ksweep
