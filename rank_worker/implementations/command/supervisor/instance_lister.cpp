#include "rank_worker/implementations/command/supervisor/tools.hpp"

#include <future>
#include <thread>

#include "common/process/event_loop.hpp"
#include "common/process/stop_signals.hpp"
#include "common/support/clock.hpp"
#include "rank_worker/executor/worker_link.hpp"
#include "rank_worker/implementations/command/run_script.hpp"
#include "rank_worker/supervisor/backend.hpp"
#include "rank_worker/supervisor/compiler_pool.hpp"
#include "rank_worker/supervisor/visible_devices.hpp"

namespace ksweep::worker {
namespace {

/// Keeps trials off the GPU until the result is destroyed. It waits for the trial that is running,
/// but only up to the limit, since this process may be the one that has to end a hung trial.
std::shared_ptr<Descriptor> take_turn(const DeviceFacts& device, double limit_s) {
  auto lock = std::make_shared<Descriptor>(open_gpu_lock(device.identity()));
  std::promise<void> promise;
  const std::future<void> taken = promise.get_future();
  std::thread([lock, done = std::move(promise)]() mutable {
    while (flock(lock->get(), LOCK_EX) != 0 && errno == EINTR) {
    }
    done.set_value();
  }).detach();
  for (const double end_s = now_s() + limit_s; now_s() < end_s && stop_signal() == 0;) {
    if (taken.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready) break;
  }
  return lock;
}

/// Runs a family's list step, once for each distinct command.
class Lister {
 public:
  explicit Lister(const Sweep& sweep) : family_(sweep.family), options_(sweep.options) {}

  Value values(Scope& scope) {
    const ScriptSpec& spec = family_.implementation.commands->list;
    const Script script = spec.evaluate(scope);
    const std::string key = wire::encode(script);
    try {
      if (!known_.contains(key)) known_.emplace(key, Value::list(list(script)));
    } catch (const Error& error) {
      fail("{}: cannot list the instances: {}{}", spec.steps.front().origin, error.what(),
           needs_note(family_));
    }
    return known_.at(key);
  }

 private:
  Value::List list(Script script) {
    std::shared_ptr<Descriptor> turn;
    if (family_.implementation.commands->list_uses_gpu) {
      std::vector<std::string> warnings;  // The workers give the same ones.
      if (!gpu_)
        gpu_ = choose_backend(options_.backend, options_.arch, true, warnings).devices.at(0);
      turn = claim_first_gpu(script, *gpu_, options_.timeout_s);
    }
    return listed_values(run_now(script, family_, options_.build_timeout_s), family_);
  }

  Family family_;
  RunOptions options_;
  std::optional<DeviceFacts> gpu_;
  std::map<std::string, Value> known_;
};

}  // namespace

std::shared_ptr<Descriptor> claim_first_gpu(Script& script, const DeviceFacts& first,
                                            double wait_s) {
  const std::vector<std::string> pinned = only_device(first, 0);
  for (Step& step : script.steps)
    step.variables.insert(step.variables.begin(), pinned.begin(), pinned.end());
  return pinned.empty() ? nullptr : take_turn(first, wait_s);
}

Binary run_now(const Script& script, const Family& family, double timeout_s) {
  CompilerPool pool(kCommandProgram, timeout_s);
  const auto build = std::make_shared<Build>();
  build->request = [&] {
    return BuildRequest{wire::encode(command::ScriptRequest{script, family.files.sources})};
  };
  pool.submit(build);
  EventLoop(&pool).run_until([&] {
    if (stop_signal() != 0) fail("stopped by a signal while waiting for a tool");
    return !pool.step().empty();
  });
  return build->binary();
}

Value::List listed_values(const Binary& listing, const Family& family) {
  if (listing.status == Status::invalid) return {};
  if (listing.status != Status::built) throw Error(listing.message);
  Value::List values;
  std::set<std::string> seen;
  for (const std::string& line : wire::decode<std::vector<std::string>>(listing.code)) {
    if (!line.empty() && seen.insert(line).second)
      values.push_back(family.parameters.back().coerce(line));
  }
  return values;
}

std::string needs_note(const Family& family) {
  const std::string& needs = family.implementation.commands->needs;
  return needs.empty() ? "" : fmt::format("\nThe family {} needs {}.", family.name, needs);
}

void enable_listing(Sweep& sweep) {
  if (!sweep.family.lists_instances()) return;
  auto* listed = std::get_if<ListedSpec>(&sweep.domains.back());
  if (listed == nullptr || listed->values) return;
  listed->values = [lister = std::make_shared<Lister>(sweep)](Scope& scope) {
    return lister->values(scope);
  };
}

}  // namespace ksweep::worker
