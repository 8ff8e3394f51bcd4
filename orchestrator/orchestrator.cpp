#include "orchestrator/orchestrator.hpp"

#include <algorithm>
#include <cstring>
#include <ctime>
#include <map>

#include "common/support/clock.hpp"
#include "common/support/overloaded.hpp"
#include "common/support/text.hpp"
#include "orchestrator/resume.hpp"
#include "orchestrator/schedule/placement.hpp"

namespace ksweep {
namespace {

constexpr double kPublishEveryS = 2;
/// A chore that grows with the results, such as publishing, gets this share of the time at most.
constexpr double kChoreShare = 0.05;
constexpr double kMostOfBudgetForFinals = 0.3;
constexpr double kGoodbyeLimitS = 60;

std::string utc_now() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  std::tm parts{};
  std::array<char, 32> text{};
  static_cast<void>(
      std::strftime(text.data(), text.size(), "%FT%T", gmtime_r(&now.tv_sec, &parts)));
  return fmt::format("{}.{:06}Z", text.data(), now.tv_nsec / 1000);
}

FamilyInfo info_of(const Family& family) {
  FamilyInfo info{family.name, {}, {}, family.files};
  for (const Parameter& parameter : family.parameters) {
    (info.problem_names.size() < family.problem_size ? info.problem_names : info.config_names)
        .push_back(parameter.name);
  }
  return info;
}

std::string describe_start(const RunInfo& run) {
  std::map<std::string, std::size_t> models;
  std::int64_t compilers = 0;
  for (const WorkerInfo& worker : run.workers) {
    ++models[worker.device.model()];
    compilers += worker.compilers;
  }
  std::string devices;
  for (const auto& [model, count] : models) devices += fmt::format("{} x {}, ", count, model);
  return fmt::format("{} search of '{}' ({}{:.9g} points) on the {} back end: {}{}", run.strategy,
                     run.families.front().name, run.census.exact ? "" : "about ", run.census.valid,
                     run.workers.front().device.backend, devices,
                     counted(static_cast<std::uint64_t>(compilers), "compiler"));
}

}  // namespace

Orchestrator::Orchestrator(Sweep sweep, Invocation invocation, SendToWorker send)
    : sweep_(std::move(sweep)),
      invocation_(std::move(invocation)),
      send_(std::move(send)),
      output_(invocation_.output),
      results_(output_.load()),
      display_(sweep_.options.heartbeat_s),
      hellos_(invocation_.ranks),
      budget_s_(sweep_.options.time_s.value_or(INFINITY) - budget_used_s(results_)) {
  for (const std::string& warning : sweep_.warnings) display_.say("warning: " + warning);
  for (std::size_t rank = 0; rank < invocation_.ranks; ++rank)
    send_(rank, Setup{sweep_.family.files, sweep_.options});
}

double Orchestrator::elapsed_s() const { return now_s() - invocation_.started_s; }

void Orchestrator::guarded(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    stop(End::error, error.what());
  }
}

void Orchestrator::handle(std::size_t rank, const FromWorker& message) {
  const auto keep = [&](const auto& result) {
    results_.add(result);
    dealer_->on(rank, result);
    has_news_ = true;
  };
  guarded([&] {
    std::visit(Overloaded{[&](const Hello& hello) { greet(rank, hello); },
                          [&](const Ready&) { working_ = true; },
                          [&](const Request& request) { dealer_->on(rank, request); },
                          [&](const Returned& returned) { dealer_->on(rank, returned); },
                          [&](const Final& final) { keep(final); },
                          [&](const Record& record) {
                            keep(record);
                            ++records_;
                            if (applied(record.outcome.status)) ++applied_;
                          },
                          [&](const Trouble& trouble) {
                            // Ranks tend to fail alike, and once is enough.
                            if (end_ != End::error)
                              stop(End::error, (rank == 0 ? "" : fmt::format("rank {}: ", rank)) +
                                                   trouble.message);
                          },
                          [&](const Signalled& signalled) {
                            stop(End::stopped,
                                 fmt::format("stopping on signal {} ({}); the same command resumes",
                                             signalled.signal, strsignal(signalled.signal)));
                          },
                          [&](const Goodbye&) { ++goodbyes_; }},
               message);
  });
}

void Orchestrator::greet(std::size_t rank, const Hello& hello) {
  for (const std::string& warning : hello.warnings) display_.say("warning: " + warning);
  hellos_[rank] = hello;
  if (++greeted_ == hellos_.size() && end_ == End::running) begin();
}

void Orchestrator::begin() {
  const RunOptions& options = sweep_.options;
  std::vector<std::string> warnings;
  const std::vector<Placement> placements = place_ranks(hellos_, options, warnings);
  RunInfo run{std::ssize(results_.runs()),
              invocation_.version,
              invocation_.command,
              utc_now(),
              options.strategy,
              options.seed,
              options.mode(),
              options.timeout_s,
              options.build_timeout_s,
              {info_of(sweep_.family)},
              sweep_.inputs,
              {},
              {}};
  for (std::size_t rank = 0; rank < hellos_.size(); ++rank) {
    const Hello& hello = hellos_[rank];
    run.workers.push_back({hello.host, hello.devices[placements[rank].device], hello.toolchain,
                           placements[rank].compilers});
  }
  check_resumable(results_, run, options.allow_changed, invocation_.output);
  dealer_ = std::make_unique<Dealer>(sweep_, results_, run.workers, send_);
  run.census = dealer_->census();

  display_.say(describe_start(run));
  for (const std::string& warning : warnings) display_.say("warning: " + warning);
  if (results_.size() > 0)
    display_.say(fmt::format("resuming {}, which holds {}", invocation_.output.string(),
                             counted(results_.size(), "trial")));
  results_.add(run);
  begun_ = true;
  output_.begin(run);
  began_s_ = elapsed_s();
  for (std::size_t rank = 0; rank < hellos_.size(); ++rank) {
    send_(rank, Start{placements[rank].device, placements[rank].compilers, run.index,
                      static_cast<std::int64_t>(rank), began_s_, output_.journal(run.index, rank)});
  }
}

void Orchestrator::step() {
  guarded([&] {
    if (end_ != End::running || !begun_) return;
    keep_budget();
    if (end_ == End::running && dealer_->step()) stop(End::complete, "");
    if (end_ != End::running) return;
    if (working_ && has_news_ && elapsed_s() >= publish_due_s_) publish();
    if (display_.due(elapsed_s())) show_progress();
  });
  if (end_ != End::running && !done_ && (all_left() || elapsed_s() > stopped_s_ + kGoodbyeLimitS)) {
    done_ = true;
    guarded([&] { conclude(); });
  }
}

void Orchestrator::keep_budget() {
  if (!sweep_.options.time_s) return;
  const double now = elapsed_s();
  if (now >= reserve_due_s_) {
    reserve_s_ = std::min(1.5 * dealer_->finals().estimate_s(),
                          kMostOfBudgetForFinals * *sweep_.options.time_s);
    reserve_due_s_ = now + ((elapsed_s() - now) / kChoreShare);
  }
  const double left_s = budget_s_ - now - publish_took_s_;
  if (left_s <= 0) {
    stop(End::complete, "the time budget is spent");
  } else if (left_s <= reserve_s_ && !dealer_->retiming()) {
    display_.say("the time budget is nearly spent; timing the finalists");
    dealer_->close_sweep();
  }
}

void Orchestrator::show_progress() {
  const double now = elapsed_s();
  const double rate = static_cast<double>(records_) / (now - began_s_);
  const Search& search = dealer_->search();
  const auto resumed = static_cast<double>(search.resumed());
  const double points = dealer_->census().valid;
  const double to_do =
      std::max(0.0, std::min(points - resumed - static_cast<double>(records_),
                             search.limit() - resumed - static_cast<double>(applied_)));
  const double left_s = std::min(to_do / rate, budget_s_ - now);
  std::string ending =
      std::isfinite(left_s) ? format_duration(std::max(left_s, 0.0)) + " left" : "building";
  if (dealer_->retiming()) ending = "timing the finalists";
  const double total = std::min(points, search.limit());
  const std::string of =
      sweep_.options.time_s && !sweep_.options.trials ? "" : fmt::format(" of {:.9g}", total);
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
  stopped_s_ = elapsed_s();
  for (std::size_t rank = 0; rank < invocation_.ranks; ++rank) send_(rank, Finish{});
}

void Orchestrator::conclude() {
  display_.clear();
  if (!begun_) return;
  if (end_ == End::error && records_ == 0 && !published_) {
    output_.cancel(results_.last_run().index);
    return;
  }
  for (const std::string& warning : dealer_->search().warnings())
    display_.say("warning: " + warning);
  results_.last_run().complete = end_ == End::complete;
  publish();
  // A rank that did not answer may have journalled what never arrived.
  if (all_left()) output_.remove_journals();
}

}  // namespace ksweep
