#include "orchestrator/orchestrator.hpp"

#include <algorithm>
#include <cstring>

#include "common/process/stop_signals.hpp"
#include "common/support/format.hpp"
#include "common/support/overloaded.hpp"
#include "common/support/text.hpp"
#include "orchestrator/redo.hpp"
#include "orchestrator/resume.hpp"
#include "orchestrator/run_info.hpp"
#include "orchestrator/schedule/placement.hpp"
#include "orchestrator/space/search_limit.hpp"
#include "results/outdated.hpp"

namespace ksweep::orchestrator {
namespace {

/// This is longer than a rank waits for its own children, so that it can report the cause itself.
constexpr double kHelloLimitS = 300;
constexpr double kHeartbeatCheckIntervalS = 0.1;
/// A stop is often followed by a kill, so publishing waits no longer than this for slow ranks.
constexpr double kPublishAfterStopS = 0.5;

using State = RankHealth::State;

}  // namespace

Orchestrator::Orchestrator(std::vector<Sweep> sweeps, Invocation invocation, SendToWorker send,
                           Clock clock)
    : sweeps_(std::move(sweeps)),
      invocation_(std::move(invocation)),
      send_(std::move(send)),
      clock_(std::move(clock)),
      store_(invocation_.output),
      publisher_(store_, [this] { return elapsed_s(); }),
      display_(options()),
      hellos_(invocation_.ranks),
      rank_health_(invocation_.ranks, clock_.unsuspended_s()) {
  load_results();
  Setup setup{.families = {}, .options = options(), .tools = tool_history(results_)};
  setup.data_folder = journal_folder(store_.file());
  for (const Sweep& sweep : sweeps_) {
    for (const std::string& warning : sweep.warnings) display_.say("warning: " + warning);
    setup.families.push_back(sweep.family.files);
    setup.headers.push_back(headers_read(results_, sweep.family));
  }
  for (std::size_t rank = 0; rank < invocation_.ranks; ++rank) send_(rank, setup);
}

void Orchestrator::load_results() {
  const double start_s = elapsed_s();
  results_ = store_.load();
  // Writing a file takes about as long as reading it.
  if (results_.size() > 0) publisher_.assume_duration(elapsed_s() - start_s);
  std::int64_t first_run = 0;
  if (invocation_.forget) {
    first_run = start_of_redo(results_, sweeps_.front().inputs);
    drop_for_redo(results_, store_, invocation_.forget, first_run);
    publisher_.publish_after(0);
  }
  budget_.emplace(options().time_s,
                  budget_used_s(results_, options().time_s.value_or(NAN), first_run),
                  [this] { return elapsed_s(); });
}

void Orchestrator::stop_on_error(const auto& action) {
  try {
    action();
  } catch (const SearchStopped&) {
    stop_on_signal(stop_signal());
  } catch (const std::exception& error) {
    stop(End::error, error.what());
  }
}

/// The search for one trial may take half of the budget that is left, so that the trials that were
/// found before it can still run.
double Orchestrator::search_deadline_s() const { return now_s() + (budget_->left_s() / 2); }

void Orchestrator::stop_on_signal(int signal) {
  stop(End::stopped, fmt::format("stopping on signal {} ({}); the same command resumes", signal,
                                 strsignal(signal)));
}

void Orchestrator::handle(std::size_t rank, const FromWorker& message) {
  rank_health_.heard(rank, clock_.unsuspended_s());
  // A stalled rank's work has been reassigned, but its results are still valid, and are kept.
  const auto tell_dispatcher = [&](const auto& news) {
    if (rank_health_.state(rank) == State::working) dispatcher_->on(rank, news);
  };
  const auto keep = [&](const auto& result) {
    results_.add(result);
    tell_dispatcher(result);
    publisher_.note_change();
  };
  stop_on_error([&] {
    std::visit(
        Overloaded{[&](const Hello& hello) { on_hello(rank, hello); },
                   [&](const Ready&) { any_worker_ready_ = true; },
                   [&](const WorkRequest& request) { tell_dispatcher(request); },
                   [&](const RecalledTrials& returned) { tell_dispatcher(returned); },
                   [](const Heartbeat&) {}, [&](const Abandoned&) { on_rank_recovered(rank); },
                   [&](const DeviceLost& retired) { on_device_lost(rank, retired.message); },
                   [&](const Retiming& final) { keep(final); },
                   [&](const HeadersRead& read) { results_.add(read); },
                   [&](const Record& record) {
                     keep(record);
                     ++records_;
                     if (options().counts(record.outcome.status)) ++counted_;
                   },
                   [&](const FatalError& error) {
                     // Ranks tend to fail alike, so each message is shown once.
                     if (worker_errors_.insert(error.message).second)
                       stop(End::error,
                            (rank == 0 ? "" : fmt::format("rank {}: ", rank)) + error.message);
                   },
                   [&](const Signalled& signalled) { stop_on_signal(signalled.signal); },
                   [&](const Goodbye&) { rank_health_.set(rank, State::left); }},
        message);
  });
}

void Orchestrator::on_hello(std::size_t rank, const Hello& hello) {
  for (const std::string& warning : hello.warnings) display_.say("warning: " + warning);
  hellos_[rank] = hello;
  rank_health_.set(rank, State::working);
  if (++hellos_received_ == hellos_.size() && end_ == End::running) begin_run();
}

void Orchestrator::begin_run() {
  const SearchDeadline deadline(search_deadline_s());
  std::vector<std::string> warnings;
  const std::vector<Placement> placements = place_ranks(hellos_, options(), warnings);
  // A vendor's library that the first rank lacks is left out. The workers know the families by
  // their positions, so its sweep stays, without problems.
  for (Sweep& sweep : sweeps_) {
    if (sweep.baseline && !library_version_of(sweep.family.name, hellos_.front().toolchain))
      sweep.problems.clear();
  }
  RunInfo run = make_run_info(sweeps_, hellos_, placements);
  run.index = std::ssize(results_.runs());
  run.version = invocation_.version;
  run.command = invocation_.command;
  check_resumable(results_, run, options().allow_changed, invocation_.output);
  for (std::string& note : exclude_from_rankings(results_, sweeps_, run))
    warnings.push_back(std::move(note));
  dispatcher_ = std::make_unique<TrialDispatcher>(sweeps_, results_, run.workers, send_);
  run.space_size = dispatcher_->space_size();

  display_.say(describe_start(run));
  for (const std::string& warning : warnings) display_.say("warning: " + warning);
  if (results_.size() > 0)
    display_.say(fmt::format("resuming {}, which holds {}", invocation_.output.string(),
                             pluralize(results_.size(), "trial")));
  if (budget_->used_s() > 0) {
    display_.say(fmt::format("earlier starts have used {} of the budget",
                             format_duration(budget_->used_s())));
  }
  const bool interrupted = !results_.runs().empty() && !results_.runs().back().complete;
  results_.add(run);
  store_local_results();
  begun_ = true;
  store_.begin(run);
  began_s_ = elapsed_s();
  for (std::size_t rank = 0; rank < hellos_.size(); ++rank) {
    rank_health_.heard(rank, clock_.unsuspended_s());
    send_(rank, StartRun{placements[rank], run.index, static_cast<std::int64_t>(rank), began_s_,
                         store_.journal(run.index, rank), interrupted});
  }
}

bool Orchestrator::all_left() const { return rank_health_.count(State::left) == invocation_.ranks; }

void Orchestrator::step() {
  if (done_) return;
  stop_on_error([&] {
    if (end_ == End::running && clock_.unsuspended_s() >= next_heartbeat_check_s_)
      check_heartbeats();
    if (end_ == End::running && begun_) advance();
  });
  done_ =
      end_ != End::running &&
      (rank_health_.count(State::left) + rank_health_.count(State::stalled) == invocation_.ranks ||
       clock_.unsuspended_s() > stopped_s_ + options().stall_timeout_s);
  if (done_) {
    stop_on_error([&] { publisher_.wait(); });
    stop_on_error([&] { finalize(); });
  } else if (end_ != End::error && any_worker_ready_) {
    stop_on_error([&] { publisher_.step(results_); });
  }
}

void Orchestrator::advance() {
  enforce_time_budget();
  if (end_ != End::running) return;
  const SearchDeadline deadline(search_deadline_s());
  const bool was_searching = !dispatcher_->retiming();
  const bool over = dispatcher_->step(usable_s());
  if (was_searching && dispatcher_->retiming() && dispatcher_->settled())
    display_.say("more trials are unlikely to pay; timing the finalists");
  store_local_results();
  if (over) {
    stop(End::complete, "");
  } else if (budget_->job_left_s() <= 2 * publisher_.duration_s()) {
    stop(End::stopped, "stopping, since the Slurm job is about to end; the same command resumes");
  } else if (display_.due(elapsed_s())) {
    show_progress();
  }
}

void Orchestrator::store_local_results() {
  for (const Record& record : dispatcher_->take_local_results()) {
    results_.add(record);
    publisher_.note_change();
  }
}

void Orchestrator::check_heartbeats() {
  next_heartbeat_check_s_ = clock_.unsuspended_s() + kHeartbeatCheckIntervalS;
  if (!begun_) {
    const auto silent = rank_health_.silent(State::starting, clock_.unsuspended_s() - kHelloLimitS);
    if (!silent.empty())
      fail("rank {} has not started within {}", silent.front(), format_duration(kHelloLimitS));
    return;
  }
  const double limit_s = options().stall_timeout_s;
  for (const std::size_t rank :
       rank_health_.silent(State::working, clock_.unsuspended_s() - limit_s)) {
    send_(rank, Abandon{});
    reassign_work_of(rank, State::stalled, "has been silent for " + format_duration(limit_s));
  }
}

void Orchestrator::on_device_lost(std::size_t rank, const std::string& why) {
  WorkerInfo& worker = results_.last_run().workers[rank];
  worker.retired = why;
  publisher_.note_change();
  reassign_work_of(rank, State::retired,
                   fmt::format("cannot use its device ({}): {}",
                               trim(worker.device.name + " " + worker.device.address), why));
}

void Orchestrator::reassign_work_of(std::size_t rank, State state, const std::string& why) {
  rank_health_.set(rank, state);
  dispatcher_->reassign_work_of(rank);
  const std::string what = fmt::format("rank {} on {} {}", rank, hellos_[rank].host, why);
  if (end_ == End::running && rank_health_.count(State::working) == 0)
    fail("no rank is left to work: {}", what);
  display_.say(fmt::format("warning: the other ranks take over, since {}", what));
}

void Orchestrator::on_rank_recovered(std::size_t rank) {
  rank_health_.set(rank, State::working);
  dispatcher_->admit(rank);
  display_.say(fmt::format("rank {} is back", rank));
}

void Orchestrator::enforce_time_budget() {
  const double left_s = usable_s();
  if (left_s <= 0) {
    stop(End::complete, "the time budget is spent");
  } else if (!dispatcher_->retiming() &&
             left_s <= budget_->finals_reserve_s(dispatcher_->finals())) {
    display_.say("the time budget is nearly spent; timing the finalists");
    dispatcher_->start_finals();
  }
}

void Orchestrator::show_progress() {
  const double now = elapsed_s();
  const double rate = static_cast<double>(records_) / (now - began_s_);
  const double resumed = dispatcher_->resumed();
  const SpaceSize& space_size = dispatcher_->space_size();
  const double points = space_size.exact || space_size.valid > 0 ? space_size.valid : INFINITY;
  const double to_do =
      std::max(0.0, std::min(points - resumed - static_cast<double>(records_),
                             dispatcher_->limit() - resumed - static_cast<double>(counted_)));
  const double left_s = std::min(to_do / rate, budget_->left_s());
  std::string ending =
      std::isfinite(left_s) ? format_duration(std::max(left_s, 0.0)) + " left" : "building";
  if (dispatcher_->retiming()) ending = "timing the finalists";
  const double total = std::min(points, dispatcher_->limit());
  const std::string of =
      options().time_s && !options().trials ? "" : fmt::format(" of {:.9g}", total);
  const double done = std::isfinite(left_s) ? now / (now + std::max(left_s, 0.0)) : NAN;
  display_.show(now, done,
                fmt::format("{}  {}{} trials, {:.1f}/s  {}  {}", format_duration(now),
                            results_.size(), of, rate, results_.describe_counts(), ending));
}

void Orchestrator::stop(End end, const std::string& message) {
  if (end_ != End::running && end != End::error) return;
  if (!message.empty()) display_.say((end == End::error ? "error: " : "") + message);
  if (std::exchange(end_, end) != End::running) return;
  stopped_s_ = clock_.unsuspended_s();
  publisher_.publish_after(kPublishAfterStopS);
  for (std::size_t rank = 0; rank < invocation_.ranks; ++rank) send_(rank, Finish{});
}

void Orchestrator::finalize() {
  display_.finish();
  if (!begun_) return;
  // A new file without a trial would only stand in the way of the corrected command.
  const bool is_empty = results_.runs().size() == 1 && results_.size() == 0;
  if (end_ == End::error && records_ == 0 && (is_empty || !publisher_.has_published())) {
    if (publisher_.has_published()) std::filesystem::remove(store_.file());
    store_.cancel(results_.last_run().index);
    return;
  }
  for (const std::string& warning : dispatcher_->warnings()) display_.say("warning: " + warning);
  results_.last_run().complete = end_ == End::complete;
  // A rank that did not answer may have journalled records that never arrived, and may add more.
  if (!all_left()) store_.merge_journals(results_);
  publisher_.publish_now(results_);
  if (all_left() || end_ == End::complete) store_.remove_journals();
}

}  // namespace ksweep::orchestrator
