#include "rank_worker/supervisor/worker.hpp"

#include <unistd.h>

#include "common/device/header_files.hpp"
#include "common/manifest/manifest.hpp"
#include "common/protocol/measured.hpp"
#include "common/support/overloaded.hpp"
#include "rank_worker/implementations/kinds.hpp"
#include "rank_worker/supervisor/backend.hpp"
#include "rank_worker/supervisor/executor_supervisor.hpp"
#include "rank_worker/supervisor/retiming_round.hpp"
#include "rank_worker/supervisor/trial_queue.hpp"
#include "rank_worker/supervisor/visible_devices.hpp"
#include "results/journal/journal.hpp"

namespace ksweep::worker {
namespace {

constexpr double kJournalSyncS = 5;
/// After an interrupted run, the journal is synced at each trial's start for this long. Otherwise a
/// trial that takes its whole machine down would leave no trace, and would stop every resume.
constexpr double kSyncEveryStartS = 3 * kJournalSyncS;
constexpr double kHeartbeatsPerStall = 5;
constexpr double kMaxHeldTrials = 4096;

std::vector<Family> parse_families(const std::vector<FamilyFiles>& files) {
  std::vector<Family> families;
  std::ranges::transform(files, std::back_inserter(families), parse_family);
  return families;
}

std::unique_ptr<Preparer> make_preparer(const Preparer::Context& context) {
  for (MakePreparer* make : kPreparers) {
    if (auto preparer = make(context)) return preparer;
  }
  fail("nothing can run the family {}", context.family->name);
}

}  // namespace

/// The worker's state from `Setup` to `Finish`.
class Worker::Session {
 public:
  Session(const Setup& setup, Send send, Platform& platform)
      : send_(std::move(send)),
        platform_(&platform),
        families_(parse_families(setup.families)),
        prebuilt_(setup.prebuilt),
        options_(setup.options),
        data_folder_(setup.data_folder),
        detected_(choose_backend(options_.backend, options_.arch, options_.build_only, warnings_,
                                 platform)),
        builder_(families_, detected_.backend, options_, platform) {
    std::vector<std::string> toolchains;
    std::string lines;
    for (std::size_t i = 0; i < families_.size(); ++i) {
      preparers_.push_back(make_preparer({&families_[i], i, &builder_, &options_, data_folder_}));
      const std::string own =
          preparers_[i]->toolchain(detected_.devices.front(), setup.tools, warnings_);
      const std::string_view compiler = compiler_of(own);
      if (std::ranges::count(toolchains, compiler) == 0) toolchains.emplace_back(compiler);
      lines += own.substr(compiler.size());
    }
    if (!builder_.cache_warning().empty()) warnings_.push_back(builder_.cache_warning());
    Hello hello{host_name(),
                allowed_cores(),
                sysconf(_SC_NPROCESSORS_ONLN),
                detected_.devices,
                join(toolchains, "; ") + lines,
                warnings_};
    for (const DeviceFacts& device : detected_.devices)
      hello.near_cores.push_back(cores_near(device.address));
    for (std::size_t i = 0; i < setup.headers.size(); ++i) {
      for (const std::string& name : setup.headers[i])
        hello.toolchain += note_header(i, {name, hash_header(name)});
    }
    send_(hello);
  }

  void handle(const StartRun& start) {
    start_ = start;
    origin_s_ = now_s() - start.elapsed_s;
    const Placement& place = start.placement;
    device_ = detected_.devices.at(place.device);
    bind_to(place.cores);
    for (const Family& family : families_) {
      planners_.emplace_back(family, device_);
      objectives_.emplace_back(family, device_, options_.objective);
    }
    builder_.set_target(device_.arch, static_cast<std::size_t>(place.compilers), place.cores);
    for (Prebuilt& given : std::exchange(prebuilt_, {}))
      builder_.adopt(given.family, given.spec, std::move(given.binary));
    // The check kernels are built under --build-only too. A compiler that cannot build for the
    // target then fails once, and not for every trial.
    Preparer::Executor wanted = preparers_.front()->executor();
    for (const auto& preparer : preparers_) {
      if (auto own = preparer->executor(); !own.program.command.empty()) wanted = std::move(own);
    }
    check_kernels_ = wanted.check_kernels;
    std::unique_ptr<Child> child = std::move(detected_.executor);
    if (!options_.build_only) {
      if (wanted.program.name != detected_.backend) {
        // The libraries of a user's code take the first device that they see.
        wanted.program.variables = only_device(device_, place.device);
        platform_->retire(child, 0);
        child = platform_->start_executor(wanted.program, options_.arch);
      }
      bind_to(place.cores, child->pid());
      const std::int64_t guests = wanted.has_guest && !device_.address.empty() ? 1 : 0;
      std::vector<BinaryKey> keys(check_kernels_.size());
      std::ranges::transform(check_kernels_, keys.begin(), &Build::key);
      executor_.emplace(std::move(child), wanted,
                        OpenDevice{device_.identity(), keys, place.sharers + guests,
                                   only_device(device_, place.device)},
                        options_, *platform_);
    }
    if (!start.journal.empty()) {
      std::filesystem::create_directories(Path(start.journal).parent_path());
      journal_ = std::make_unique<JournalWriter>(start.journal);
    }
  }

  void handle(Batch batch) {
    for (Task& task : batch.tasks) queue_.add(prepare(std::move(task)));
    requested_ = false;
    any_built_ = true;
  }

  void handle(Retime retime) {
    RetimingRound& round = retimings_.emplace_back(retime.turns);
    for (Task& task : retime.tasks) round.add(prepare(std::move(task)));
  }

  void handle(Recall recall) { send_(RecalledTrials{queue_.give_back(recall.count)}); }

  void handle(Abandon /*message*/) {
    queue_ = {};
    abandoning_ = true;
  }

  void step() {
    if (planners_.empty()) return;
    if (now_s() > heartbeat_due_s_) {
      heartbeat_due_s_ = now_s() + (options_.stall_timeout_s / kHeartbeatsPerStall);
      send_(Heartbeat{});
    }
    any_built_ = builder_.step() || any_built_;
    const bool can_check = ready_ || has_check_kernels();
    collect();
    if (!ready_ && can_check && (!executor_ || executor_->idle())) {
      ready_ = true;
      send_(Ready{});
    }
    if (abandoning_ && (!executor_ || executor_->idle())) {
      retimings_.clear();
      abandoning_ = requested_ = false;
      send_(Abandoned{});
    }
    if (ready_ && std::exchange(any_built_, false)) dispatch_built();
    while (executor_ && executor_->idle() && launch_next()) collect();
    request_work();
    if (journal_) journal_->sync(kJournalSyncS);
  }

  void watch(std::vector<pollfd>& descriptors) const {
    builder_.watch(descriptors);
    if (executor_) executor_->watch(descriptors);
  }

  void handle(Finish /*message*/) {
    if (executor_) executor_->retire();
    if (journal_) journal_->append(TrialStarted{0, start_.run, start_.rank});
    builder_.finish();
  }

 private:
  [[nodiscard]] double now_s() const { return platform_->now_s(); }

  /// Throws if the compiler rejects them.
  [[nodiscard]] bool has_check_kernels() const {
    return std::ranges::all_of(check_kernels_, [&](const std::shared_ptr<Build>& build) {
      if (build->result && build->binary().status != Status::built) {
        fail("the {} compiler cannot build for {}, which it may be too old to know: {}",
             device_.backend, device_.arch, build->binary().message);
      }
      return build->result.has_value();
    });
  }

  PreparedTrial prepare(Task task) {
    const std::size_t family = task.family;
    return {std::move(task), families_.at(family), planners_.at(family), *preparers_.at(family)};
  }

  void dispatch_built() {
    for (PreparedTrial& trial : queue_.take_built()) {
      std::optional<Outcome> outcome = trial.refusal(device_);
      if (!outcome && options_.build_only) outcome = Outcome{Status::built};
      if (outcome) {
        report(trial, std::move(*outcome), 0);
      } else {
        queue_.add_runnable(std::move(trial));
      }
    }
  }

  /// Starts a trial, or else a finalist's turn. Returns false if there is nothing to run.
  bool launch_next() {
    TimingPolicy timing{.samples = options_.samples, .min_samples = options_.min_samples};
    running_ = queue_.take_runnable();
    if (running_) {
      if (options_.objective.empty())
        timing.best_us = std::fmin(running_->task().best_us, best_us(*running_));
      timing.survey_s = running_->task().survey_s;
      execute(*running_, timing);
      return true;
    }
    if (retimings_.empty() || !retimings_.front().advance_builds()) return false;
    const PreparedTrial& finalist = *retimings_.front().current();
    if (const auto refusal = finalist.refusal(device_)) {
      end_turn(*refusal);
    } else {
      execute(finalist, {.samples = std::min<std::int64_t>(kSamplesPerTurn, options_.samples)});
    }
    return true;
  }

  void journal_start(const PreparedTrial& trial) {
    if (!journal_) return;
    journal_->append(TrialStarted{trial.task().trial.id, start_.run, start_.rank, !running_});
    if (!first_start_s_) first_start_s_ = now_s();
    if (start_.after_interruption && now_s() < *first_start_s_ + kSyncEveryStartS)
      journal_->sync(0);
  }

  void execute(const PreparedTrial& trial, TimingPolicy timing) {
    timing.warm = options_.cache == "warm";
    timing.dirty = options_.cache == "dirty";
    timing.energy = objectives_[trial.task().family].needs_energy();
    journal_start(trial);
    executor_->run(trial.request(static_cast<std::uint64_t>(options_.seed), timing),
                   trial.builds());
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
    RetimingRound& round = retimings_.front();
    report_headers(*round.current());
    if (is_failure(outcome.status)) {
      Outcome failure = outcome;
      failure.flaky = true;
      failure.message = "passed in the sweep, but not as a finalist: " + outcome.message;
      report(*round.current(), std::move(failure), executor_->held_s());
    }
    round.end_turn(outcome);
    if (round.current() != nullptr) return;
    emit(round.result(device_, objectives_));
    retimings_.pop_front();
  }

  /// Gives the toolchain's line for a header that is new to the family. Throws if its hash has
  /// changed, since the worker's trials would then come from two versions.
  std::string note_header(std::size_t family, const Header& header) {
    const auto [known, fresh] = headers_.try_emplace({family, header.name}, header.hash);
    if (known->second != header.hash)
      fail("the header {} changed while the trials ran; put it back, or go on with --allow-changed",
           header.name);
    return fresh ? header_line(families_[family].name, header) : "";
  }

  void report_headers(const PreparedTrial& trial) {
    HeadersRead read{{}, start_.run, start_.rank};
    for (const auto& build : trial.builds()) {
      for (const Header& header : build->binary().headers)
        read.lines += note_header(trial.task().family, header);
    }
    if (read.lines.empty()) return;
    if (journal_) journal_->append(read);
    send_(std::move(read));
  }

  /// This worker's best time so far for the trial's family and problem, or NaN.
  double& best_us(const PreparedTrial& trial) {
    return best_us_.try_emplace(trial.problem_key() + trial.task().family, NAN).first->second;
  }

  void report(const PreparedTrial& trial, Outcome outcome, double run_s) {
    report_headers(trial);
    Record record = trial.record(std::move(outcome), device_);
    record.family = families_[trial.task().family].name;
    record.run_s = run_s;
    objectives_[trial.task().family].complete(record);
    best_us(trial) = std::fmin(best_us(trial), record.time_us);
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

  /// Asks for enough trials that the device stays busy while the next ones build, and that no
  /// compiler idles. More would only keep work from other ranks.
  void request_work() {
    const double horizon_s = 1 + (2 * builder_.typical_build_s());
    const double enough = options_.build_only
                              ? kMaxHeldTrials
                              : std::clamp(horizon_s / typical_run_s_, 1.0, kMaxHeldTrials);
    if (requested_ || static_cast<double>(queue_.size()) >= enough || builder_.saturated()) return;
    requested_ = true;
    send_(WorkRequest{static_cast<std::size_t>(enough)});
  }

  Send send_;
  Platform* platform_;
  std::vector<Family> families_;
  std::vector<Prebuilt> prebuilt_;
  RunOptions options_;
  std::string data_folder_;
  std::vector<std::string> warnings_;
  DetectedBackend detected_;
  Builder builder_;
  std::vector<std::unique_ptr<Preparer>> preparers_;
  std::map<std::pair<std::size_t, std::string>, std::uint64_t> headers_;  ///< By family and name.

  StartRun start_;
  double origin_s_ = 0;
  DeviceFacts device_;
  std::vector<Planner> planners_;
  std::vector<Objective> objectives_;
  Builds check_kernels_;
  std::optional<ExecutorSupervisor> executor_;
  std::unique_ptr<JournalWriter> journal_;

  TrialQueue queue_;
  std::deque<RetimingRound> retimings_;
  std::optional<PreparedTrial> running_;  ///< Empty while a finalist runs.
  std::optional<double> first_start_s_;
  double heartbeat_due_s_ = 0;
  double typical_run_s_ = 0.005;
  std::unordered_map<std::uint64_t, double> best_us_;
  bool ready_ = false;
  bool requested_ = false;
  bool any_built_ = false;
  bool abandoning_ = false;
};

Worker::Worker(Send send, Platform& platform) : send_(std::move(send)), platform_(&platform) {}
Worker::~Worker() = default;

void Worker::handle(ToWorker message) {
  const Overloaded dispatch{
      [&](Setup& setup) { session_ = std::make_unique<Session>(setup, send_, *platform_); },
      [&](auto& other) {
        if (session_) session_->handle(std::move(other));
      }};
  guarded([&] { std::visit(dispatch, message); });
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
