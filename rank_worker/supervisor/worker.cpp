#include "rank_worker/supervisor/worker.hpp"

#include <unistd.h>

#include <algorithm>

#include "common/manifest/manifest.hpp"
#include "common/process/cores.hpp"
#include "common/support/clock.hpp"
#include "common/support/overloaded.hpp"
#include "rank_worker/supervisor/executor_supervisor.hpp"
#include "rank_worker/supervisor/header_log.hpp"
#include "rank_worker/supervisor/retiming_round.hpp"
#include "rank_worker/supervisor/tools.hpp"
#include "rank_worker/supervisor/trial_queue.hpp"
#include "results/journal/journal.hpp"

namespace ksweep::worker {
namespace {

constexpr double kJournalSyncS = 5;
/// After an interruption, each start is made durable for this long. Otherwise a trial that takes
/// its whole machine down would leave no trace, and would stop every resume.
constexpr double kCarefulS = 3 * kJournalSyncS;
constexpr double kBeatsPerStall = 5;
constexpr double kMaxHeldTrials = 4096;

std::vector<Family> parse_families(const std::vector<FamilyFiles>& files) {
  std::vector<Family> families;
  std::ranges::transform(files, std::back_inserter(families), parse_family);
  return families;
}

}  // namespace

/// The worker from `Setup` to `Finish`.
class Worker::Session {
 public:
  Session(const Setup& setup, Send send)
      : send_(std::move(send)),
        families_(parse_families(setup.families)),
        prebuilt_(setup.prebuilt),
        options_(setup.options),
        probe_(choose_backend(options_.backend, options_.arch, options_.build_only, warnings_)),
        builder_(families_, probe_.backend, options_) {
    if (!builder_.cache().trouble().empty()) warnings_.push_back(builder_.cache().trouble());
    const std::string toolchain =
        with_tools(builder_.pool().toolchain(), families_.front(), probe_.devices.front(),
                   options_.build_only, setup.tools, warnings_);
    Hello hello{host_name(),    allowed_cores(), sysconf(_SC_NPROCESSORS_ONLN),
                probe_.devices, toolchain,       warnings_};
    for (const DeviceFacts& device : probe_.devices)
      hello.near_cores.push_back(cores_near(device.address));
    for (std::size_t i = 0; i < setup.headers.size(); ++i)
      hello.toolchain += headers_.add_present(families_[i].name, setup.headers[i]);
    send_(hello);
  }

  void start(const StartRun& start) {
    start_ = start;
    origin_s_ = now_s() - start.elapsed_s;
    const Placement& place = start.placement;
    device_ = probe_.devices.at(place.device);
    bind_to(place.cores);
    for (const Family& family : families_) planners_.emplace_back(family, device_);
    builder_.set_target(device_.arch, static_cast<std::size_t>(place.compilers), place.cores);
    for (Prebuilt& given : std::exchange(prebuilt_, {}))
      builder_.adopt(given.family, given.spec, std::move(given.binary));
    // Built under --build-only too: a compiler that cannot build for the target then fails once.
    support_ = builder_.support();
    if (options_.build_only) {
      probe_.executor.reset();
    } else {
      if (families_.front().implementation.commands)
        probe_ = {kCommandBackend, {}, {}, start_executor(kCommandBackend, options_.arch)};
      bind_to(place.cores, probe_.executor->pid());
      executor_ = std::make_unique<ExecutorSupervisor>(
          std::move(probe_), options_.arch,
          OpenDevice{device_.identity(), support_->key, place.sharers,
                     only_device(device_, place.device)},
          support_, options_);
    }
    if (!start.journal.empty()) {
      std::filesystem::create_directories(Path(start.journal).parent_path());
      journal_ = std::make_unique<JournalWriter>(start.journal);
    }
  }

  void accept(Batch batch) {
    for (Task& task : batch.tasks) backlog_.add(make_job(std::move(task)));
    requested_ = false;
    any_built_ = true;
  }

  void accept(Retime retime) {
    std::vector<PreparedTrial> finalists;
    finalists.reserve(retime.tasks.size());
    for (Task& task : retime.tasks) finalists.push_back(make_job(std::move(task)));
    finals_.emplace_back(std::move(finalists));
  }

  void recall(std::size_t count) { send_(RecalledTrials{backlog_.give_back(count)}); }

  void abandon() {
    backlog_ = {};
    abandoning_ = true;
  }

  void step() {
    if (planners_.empty()) return;
    if (now_s() > alive_due_s_) {
      alive_due_s_ = now_s() + (options_.stall_timeout_s / kBeatsPerStall);
      send_(Heartbeat{});
    }
    any_built_ = builder_.step() || any_built_;
    if (support_->result && support_->binary().status != Status::built) {
      fail("the {} compiler cannot build for {}, which it may be too old to know: {}",
           device_.backend, device_.arch, support_->binary().message);
    }
    collect();
    if (!ready_ && support_->result && (!executor_ || executor_->idle())) {
      ready_ = true;
      send_(Ready{});
    }
    if (abandoning_ && (!executor_ || executor_->idle())) {
      finals_.clear();
      abandoning_ = requested_ = false;
      send_(Abandoned{});
    }
    if (ready_ && std::exchange(any_built_, false)) sort_built();
    while (executor_ && executor_->idle() && launch_next()) collect();
    request();
    if (journal_) journal_->sync(kJournalSyncS);
  }

  void watch(std::vector<pollfd>& descriptors) const {
    builder_.pool().watch(descriptors);
    if (executor_) executor_->watch(descriptors);
  }

  void finish() {
    if (executor_) executor_->kill();
    if (journal_) journal_->append(TrialStarted{0, start_.run, start_.rank});
    builder_.finish();
  }

 private:
  PreparedTrial make_job(Task task) {
    Planner& planner = planners_.at(task.family);
    return {std::move(task), planner, builder_, options_.build_only};
  }

  void sort_built() {
    for (PreparedTrial& job : backlog_.take_built()) {
      std::optional<Outcome> outcome = job.refusal(device_);
      if (!outcome && options_.build_only) outcome = Outcome{Status::built};
      if (outcome) {
        report(job, std::move(*outcome), 0);
      } else {
        backlog_.add_runnable(std::move(job));
      }
    }
  }

  /// False if there is nothing to run.
  bool launch_next() {
    TimingPolicy timing{options_.warm, options_.samples, options_.min_samples};
    running_ = backlog_.take_runnable();
    if (running_) {
      const auto seen = best_us_.find(running_->problem_key());
      timing.best_us =
          std::fmin(running_->task().best_us, seen == best_us_.end() ? NAN : seen->second);
      execute(*running_, timing);
      return true;
    }
    if (finals_.empty() || !finals_.front().built()) return false;
    const PreparedTrial& finalist = *finals_.front().current();
    if (const auto refusal = finalist.refusal(device_)) {
      end_turn(*refusal);
    } else {
      execute(finalist,
              {options_.warm, std::min<std::int64_t>(kSamplesPerTurn, options_.samples), 1});
    }
    return true;
  }

  void note_start(const PreparedTrial& job) {
    if (!journal_) return;
    journal_->append(TrialStarted{job.task().trial.id, start_.run, start_.rank, !running_});
    if (!first_start_s_) first_start_s_ = now_s();
    if (start_.after_interruption && now_s() < *first_start_s_ + kCarefulS) journal_->sync(0);
  }

  void execute(const PreparedTrial& job, const TimingPolicy& timing) {
    note_start(job);
    executor_->run(job.execution(static_cast<std::uint64_t>(options_.seed), timing), job.builds());
  }

  void collect() {
    std::optional<Outcome> outcome = executor_ ? executor_->step() : std::nullopt;
    if (!outcome) return;
    if (!running_) {
      end_turn(*outcome);
      return;
    }
    const double run_s = executor_->held_s();
    typical_run_s_ += (run_s - typical_run_s_) / 8;
    report(*running_, std::move(*outcome), run_s);
    running_.reset();
  }

  void end_turn(const Outcome& outcome) {
    RetimingRound& round = finals_.front();
    report_headers(*round.current());
    if (is_failure(outcome.status)) {
      Outcome failure = outcome;
      failure.flaky = true;
      failure.message = "passed in the sweep, but not as a finalist: " + outcome.message;
      report(*round.current(), std::move(failure), executor_->held_s());
    }
    round.take(outcome);
    if (round.current() != nullptr) return;
    emit(round.result(device_));
    finals_.pop_front();
  }

  void report_headers(const PreparedTrial& job) {
    HeadersRead read{{}, start_.run, start_.rank};
    for (const auto& build : job.builds())
      read.lines += headers_.add(families_[job.task().family].name, build->binary().headers);
    if (read.lines.empty()) return;
    if (journal_) journal_->append(read);
    send_(std::move(read));
  }

  void report(const PreparedTrial& job, Outcome outcome, double run_s) {
    report_headers(job);
    Record record = job.record(std::move(outcome), device_);
    record.family = families_[job.task().family].name;
    record.run_s = run_s;
    if (record.time_us > 0) {
      double& best = best_us_.try_emplace(job.problem_key(), record.time_us).first->second;
      best = std::min(best, record.time_us);
    }
    emit(std::move(record));
  }

  /// The journal comes first: whatever rank 0 has seen survives a kill.
  template <class Result>
  void emit(Result result) {
    result.run = start_.run;
    result.rank = start_.rank;
    result.finished_s = now_s() - origin_s_;
    if (journal_) journal_->append(result);
    send_(std::move(result));
  }

  /// Holds enough trials that the device stays busy while the next ones build, and enough builds
  /// that no compiler idles; more would only keep work from other ranks.
  void request() {
    const double horizon_s = 1 + (2 * builder_.typical_build_s());
    const double enough = options_.build_only
                              ? kMaxHeldTrials
                              : std::clamp(horizon_s / typical_run_s_, 1.0, kMaxHeldTrials);
    if (requested_ || static_cast<double>(backlog_.size()) >= enough ||
        builder_.pool().queued() >= builder_.pool().size())
      return;
    requested_ = true;
    send_(WorkRequest{static_cast<std::size_t>(enough)});
  }

  Send send_;
  std::vector<Family> families_;
  std::vector<Prebuilt> prebuilt_;
  RunOptions options_;
  std::vector<std::string> warnings_;
  DetectedBackend probe_;
  Builder builder_;
  HeaderLog headers_;

  StartRun start_;
  double origin_s_ = 0;
  DeviceFacts device_;
  std::vector<Planner> planners_;
  std::shared_ptr<Build> support_;
  std::unique_ptr<ExecutorSupervisor> executor_;
  std::unique_ptr<JournalWriter> journal_;

  TrialQueue backlog_;
  std::deque<RetimingRound> finals_;
  std::optional<PreparedTrial> running_;  ///< Empty while a finalist runs.
  std::optional<double> first_start_s_;
  double alive_due_s_ = 0;
  double typical_run_s_ = 0.005;
  std::unordered_map<std::uint64_t, double> best_us_;  ///< By problem.
  bool ready_ = false;
  bool requested_ = false;
  bool any_built_ = false;
  bool abandoning_ = false;
};

Worker::Worker(Send send) : send_(std::move(send)) {}
Worker::~Worker() = default;

void Worker::handle(ToWorker message) {
  guarded([&] {
    if (const auto* setup = std::get_if<Setup>(&message))
      session_ = std::make_unique<Session>(*setup, send_);
    if (!session_) return;
    std::visit(
        Overloaded{[](const Setup&) {}, [&](const StartRun& start) { session_->start(start); },
                   [&](Batch& batch) { session_->accept(std::move(batch)); },
                   [&](Retime& retime) { session_->accept(std::move(retime)); },
                   [&](const Recall& recall) { session_->recall(recall.count); },
                   [&](const Abandon&) { session_->abandon(); },
                   [&](const Finish&) { session_->finish(); }},
        message);
  });
  if (std::holds_alternative<Finish>(message)) {
    session_.reset();
    finished_ = true;
    send_(Goodbye{});
  }
}

void Worker::step() {
  if (session_) guarded([&] { session_->step(); });
}

void Worker::watch(std::vector<pollfd>& descriptors) const {
  if (session_) session_->watch(descriptors);
}

void Worker::guarded(const std::function<void()>& action) {
  try {
    action();
  } catch (const DeviceUnusable& lost) {
    session_.reset();
    send_(DeviceLost{lost.what()});
  } catch (const std::exception& error) {
    session_.reset();
    send_(FatalError{error.what()});
  }
}

}  // namespace ksweep::worker
