#include "orchestrator/orchestrator.hpp"

#include <algorithm>
#include <cstring>

#include "common/process/slurm_deadline.hpp"
#include "common/process/stop_signals.hpp"
#include "common/support/clock.hpp"
#include "common/support/format.hpp"
#include "common/support/overloaded.hpp"
#include "common/support/text.hpp"
#include "orchestrator/redo.hpp"
#include "orchestrator/resume.hpp"
#include "orchestrator/run_info.hpp"
#include "orchestrator/schedule/placement.hpp"
#include "orchestrator/space/census.hpp"
#include "orchestrator/space/search_limit.hpp"
#include "results/outdated.hpp"

namespace ksweep::orchestrator {
namespace {

constexpr double kPublishEveryS = 2;
/// A chore that grows with the results, such as publishing, gets this share of the time at most.
constexpr double kChoreShare = 0.05;
constexpr double kMostOfBudgetForFinals = 0.3;
/// Longer than a rank waits for its own children, so that it can name the cause itself.
constexpr double kHelloLimitS = 300;
constexpr double kRollCallEveryS = 0.1;
/// A stop is often followed by a kill, so the file does not wait longer than this for slow ranks.
constexpr double kPublishAfterStopS = 0.5;

using State = RankHealth::State;

/// Seconds from now until the sweep must stop, for the file to be whole before Slurm's kill.
double time_to_leave_s() {
  const std::optional<double> left_s = job_time_left_s();
  return left_s ? *left_s - std::clamp(*left_s / 10, 3.0, 60.0) : INFINITY;
}

}  // namespace

Orchestrator::Orchestrator(std::vector<Sweep> sweeps, Invocation invocation, SendToWorker send)
    : sweeps_(std::move(sweeps)),
      invocation_(std::move(invocation)),
      send_(std::move(send)),
      output_(invocation_.output),
      loading_since_s_(now_s()),
      results_(output_.load()),
      display_(options().heartbeat_s),
      hellos_(invocation_.ranks),
      rank_health_(invocation_.ranks, unsuspended_s()),
      budget_s_(options().time_s.value_or(INFINITY)),
      leave_s_(elapsed_s() + time_to_leave_s()) {
  // Writing a file takes about as long as reading it.
  if (results_.size() > 0) {
    publish_took_s_ = now_s() - loading_since_s_;
    publish_due_s_ = publish_took_s_ / kChoreShare;
  }
  std::int64_t first_run = 0;
  if (invocation_.forget) {
    first_run = start_of_redo(results_, sweeps_.front().inputs);
    drop_for_redo(results_, output_, invocation_.forget, first_run);
    publish_due_s_ = 0;
  }
  budget_s_ -= budget_used_s(results_, options().time_s.value_or(NAN), first_run);
  Setup setup{.families = {}, .options = options(), .tools = tool_history(results_)};
  for (const Sweep& sweep : sweeps_) {
    for (const std::string& warning : sweep.warnings) display_.say("warning: " + warning);
    setup.families.push_back(sweep.family.files);
    setup.headers.push_back(headers_read(results_, sweep.family));
  }
  for (std::size_t rank = 0; rank < invocation_.ranks; ++rank) send_(rank, setup);
}

double Orchestrator::elapsed_s() const { return now_s() - invocation_.started_s; }

void Orchestrator::guarded(const std::function<void()>& action) {
  try {
    action();
  } catch (const SearchStopped&) {
    stop_on_signal(stop_signal());
  } catch (const std::exception& error) {
    stop(End::error, error.what());
  }
}

/// One search may take half of the time that is left, so that what was found before it can run.
double Orchestrator::search_deadline_s() const { return now_s() + ((budget_s_ - elapsed_s()) / 2); }

void Orchestrator::stop_on_signal(int signal) {
  stop(End::stopped, fmt::format("stopping on signal {} ({}); the same command resumes", signal,
                                 strsignal(signal)));
}

void Orchestrator::handle(std::size_t rank, const FromWorker& message) {
  rank_health_.heard(rank, unsuspended_s());
  // What a stalled rank held has gone to others, but its results are as good as theirs.
  const auto tell_dealer = [&](const auto& news) {
    if (rank_health_.state(rank) == State::working) dispatcher_->on(rank, news);
  };
  const auto keep = [&](const auto& result) {
    results_.add(result);
    tell_dealer(result);
    has_news_ = true;
  };
  guarded([&] {
    std::visit(Overloaded{[&](const Hello& hello) { greet(rank, hello); },
                          [&](const Ready&) { working_ = true; },
                          [&](const WorkRequest& request) { tell_dealer(request); },
                          [&](const RecalledTrials& returned) { tell_dealer(returned); },
                          [](const Heartbeat&) {}, [&](const Abandoned&) { readmit(rank); },
                          [&](const DeviceLost& retired) { retire(rank, retired.message); },
                          [&](const Retiming& final) { keep(final); },
                          [&](const HeadersRead& read) { results_.add(read); },
                          [&](const Record& record) {
                            keep(record);
                            ++records_;
                            if (options().counts(record.outcome.status)) ++applied_;
                          },
                          [&](const FatalError& trouble) {
                            // Ranks tend to fail alike, and once is enough.
                            if (troubles_.insert(trouble.message).second)
                              stop(End::error, (rank == 0 ? "" : fmt::format("rank {}: ", rank)) +
                                                   trouble.message);
                          },
                          [&](const Signalled& signalled) { stop_on_signal(signalled.signal); },
                          [&](const Goodbye&) { rank_health_.set(rank, State::left); }},
               message);
  });
}

void Orchestrator::greet(std::size_t rank, const Hello& hello) {
  for (const std::string& warning : hello.warnings) display_.say("warning: " + warning);
  hellos_[rank] = hello;
  rank_health_.set(rank, State::working);
  if (++greeted_ == hellos_.size() && end_ == End::running) begin();
}

void Orchestrator::begin() {
  const SearchDeadline deadline(search_deadline_s());
  std::vector<std::string> warnings;
  const std::vector<Placement> placements = place_ranks(hellos_, options(), warnings);
  const DeviceFacts& device = hellos_.front().devices[placements.front().device];
  while (sweeps_.back().baseline && count_with_exclusions(Space(sweeps_.back(), device)).valid == 0)
    sweeps_.pop_back();
  RunInfo run = make_run_info(sweeps_, hellos_, placements);
  run.index = std::ssize(results_.runs());
  run.version = invocation_.version;
  run.command = invocation_.command;
  check_resumable(results_, run, options().allow_changed, invocation_.output);
  for (std::string& note : set_aside(results_, sweeps_, run)) warnings.push_back(std::move(note));
  dispatcher_ = std::make_unique<TrialDispatcher>(sweeps_, results_, run.workers, send_);
  run.space_size = dispatcher_->space_size();

  display_.say(describe_start(run));
  for (const std::string& warning : warnings) display_.say("warning: " + warning);
  if (results_.size() > 0)
    display_.say(fmt::format("resuming {}, which holds {}", invocation_.output.string(),
                             pluralize(results_.size(), "trial")));
  if (options().time_s && budget_s_ < *options().time_s) {
    display_.say(fmt::format("earlier starts have used {} of the budget",
                             format_duration(*options().time_s - budget_s_)));
  }
  const bool interrupted = !results_.runs().empty() && !results_.runs().back().complete;
  results_.add(run);
  keep_verdicts();
  begun_ = true;
  output_.begin(run);
  began_s_ = elapsed_s();
  for (std::size_t rank = 0; rank < hellos_.size(); ++rank) {
    rank_health_.heard(rank, unsuspended_s());
    send_(rank, StartRun{placements[rank], run.index, static_cast<std::int64_t>(rank), began_s_,
                         output_.journal(run.index, rank), interrupted});
  }
}

bool Orchestrator::all_left() const { return rank_health_.count(State::left) == invocation_.ranks; }

void Orchestrator::step() {
  guarded([&] {
    if (end_ == End::running && unsuspended_s() >= roll_call_due_s_) call_roll();
    if (end_ == End::running && begun_) advance();
  });
  if (end_ != End::running && !done_ &&
      (rank_health_.count(State::left) + rank_health_.count(State::stalled) == invocation_.ranks ||
       unsuspended_s() > stopped_s_ + options().stall_timeout_s)) {
    done_ = true;
    guarded([&] { conclude(); });
  } else if (end_ != End::error && working_ && has_news_ && elapsed_s() >= publish_due_s_) {
    guarded([&] { publish(); });
  }
}

void Orchestrator::advance() {
  keep_budget();
  if (end_ != End::running) return;
  const SearchDeadline deadline(search_deadline_s());
  const bool over = dispatcher_->step();
  keep_verdicts();
  if (over) {
    stop(End::complete, "");
  } else if (elapsed_s() + (2 * publish_took_s_) >= leave_s_) {
    stop(End::stopped, "stopping, since the Slurm job is about to end; the same command resumes");
  } else if (display_.due(elapsed_s())) {
    show_progress();
  }
}

void Orchestrator::keep_verdicts() {
  for (const Record& verdict : dispatcher_->take_verdicts()) {
    results_.add(verdict);
    has_news_ = true;
  }
}

void Orchestrator::call_roll() {
  roll_call_due_s_ = unsuspended_s() + kRollCallEveryS;
  if (!begun_) {
    const auto mute = rank_health_.silent(State::starting, unsuspended_s() - kHelloLimitS);
    if (!mute.empty())
      fail("rank {} has not started within {}", mute.front(), format_duration(kHelloLimitS));
    return;
  }
  const double limit_s = options().stall_timeout_s;
  for (const std::size_t rank : rank_health_.silent(State::working, unsuspended_s() - limit_s)) {
    send_(rank, Abandon{});
    dismiss(rank, State::stalled, "has been silent for " + format_duration(limit_s));
  }
}

void Orchestrator::retire(std::size_t rank, const std::string& why) {
  WorkerInfo& worker = results_.last_run().workers[rank];
  worker.retired = why;
  has_news_ = true;
  dismiss(rank, State::retired,
          fmt::format("cannot use its device ({}): {}",
                      trim(worker.device.name + " " + worker.device.address), why));
}

void Orchestrator::dismiss(std::size_t rank, State state, const std::string& why) {
  rank_health_.set(rank, state);
  dispatcher_->dismiss(rank);
  const std::string what = fmt::format("rank {} on {} {}", rank, hellos_[rank].host, why);
  if (end_ == End::running && rank_health_.count(State::working) == 0)
    fail("no rank is left to work: {}", what);
  display_.say(fmt::format("warning: the other ranks take over, since {}", what));
}

void Orchestrator::readmit(std::size_t rank) {
  rank_health_.set(rank, State::working);
  dispatcher_->admit(rank);
  display_.say(fmt::format("rank {} is back", rank));
}

void Orchestrator::keep_budget() {
  if (!options().time_s) return;
  const double now = elapsed_s();
  if (now >= reserve_due_s_) {
    reserve_s_ = std::min(1.5 * dispatcher_->finals().estimate_s(),
                          kMostOfBudgetForFinals * *options().time_s);
    reserve_due_s_ = now + ((elapsed_s() - now) / kChoreShare);
  }
  const double left_s = budget_s_ - now - publish_took_s_;
  if (left_s <= 0) {
    stop(End::complete, "the time budget is spent");
  } else if (left_s <= reserve_s_ && !dispatcher_->retiming()) {
    display_.say("the time budget is nearly spent; timing the finalists");
    dispatcher_->close_sweep();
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
                             dispatcher_->limit() - resumed - static_cast<double>(applied_)));
  const double left_s = std::min(to_do / rate, budget_s_ - now);
  std::string ending =
      std::isfinite(left_s) ? format_duration(std::max(left_s, 0.0)) + " left" : "building";
  if (dispatcher_->retiming()) ending = "timing the finalists";
  const double total = std::min(points, dispatcher_->limit());
  const std::string of =
      options().time_s && !options().trials ? "" : fmt::format(" of {:.9g}", total);
  display_.show(now, fmt::format("{}  {}{} trials, {:.1f}/s  {}  {}", format_duration(now),
                                 results_.size(), of, rate, results_.describe_counts(), ending));
}

void Orchestrator::publish() {
  const double start_s = elapsed_s();
  results_.last_run().elapsed_s = start_s;
  output_.publish(results_);
  has_news_ = false;
  published_ = true;
  publish_took_s_ = elapsed_s() - start_s;
  publish_due_s_ = start_s + std::max(kPublishEveryS, publish_took_s_ / kChoreShare);
}

void Orchestrator::stop(End end, const std::string& message) {
  if (end_ != End::running && end != End::error) return;
  if (!message.empty()) display_.say((end == End::error ? "error: " : "") + message);
  if (std::exchange(end_, end) != End::running) return;
  stopped_s_ = unsuspended_s();
  publish_due_s_ = elapsed_s() + kPublishAfterStopS;
  for (std::size_t rank = 0; rank < invocation_.ranks; ++rank) send_(rank, Finish{});
}

void Orchestrator::conclude() {
  display_.clear();
  if (!begun_) return;
  if (end_ == End::error && records_ == 0 && !published_) {
    output_.cancel(results_.last_run().index);
    return;
  }
  for (const std::string& warning : dispatcher_->warnings()) display_.say("warning: " + warning);
  results_.last_run().complete = end_ == End::complete;
  // A rank that did not answer may have journalled what never arrived, and may go on doing so.
  if (!all_left()) output_.merge_journals(results_);
  publish();
  if (all_left() || end_ == End::complete) output_.remove_journals();
}

}  // namespace ksweep::orchestrator
