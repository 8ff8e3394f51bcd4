// The probe of a command family: a small trial at start-up, which goes through the family's own
// steps and rules. Without it, a tool that prints another format would make every trial wrong, and
// one that lacks an option would make every trial invalid.

#include "rank_worker/implementations/command/supervisor/tools.hpp"

#include "common/family/domain_values.hpp"
#include "common/family/scope.hpp"
#include "common/support/clock.hpp"

namespace ksweep::worker {
namespace {

/// For all probes together. Rank 0 waits a little longer for a rank to start.
constexpr double kProbeLimitS = 240;
constexpr std::size_t kMostProbedConfigs = 16;

/// How many steps the command in a message has.
std::size_t steps_in(const std::string& message) {
  std::size_t steps = message.empty() ? 0 : 1;
  for (std::size_t at = 0; (at = message.find(" && ", at + 1)) != std::string::npos;) ++steps;
  return steps;
}

class Prober {
 public:
  Prober(const Family& family, const DeviceFacts& device)
      : family_(&family),
        commands_(&family.implementation.commands.value()),
        device_(&device),
        scope_(family, device) {}

  bool works(const ProbeSpec& probe) {
    unreadable_.clear();
    const std::size_t last = family_->parameters.size() - 1;
    for (std::size_t i = 0; i < family_->parameters.size(); ++i) {
      const auto given = std::ranges::find(probe.values, i, &std::pair<std::size_t, Value>::first);
      if (given != probe.values.end()) {
        scope_.set(i, given->second);
      } else if (i == last && family_->lists_instances()) {
        return a_listed_config_works();
      } else {
        const Parameter& parameter = family_->parameters[i];
        const DomainValues values(parameter, parameter.domain, scope_);
        if (values.size() == 0)
          fail("{}: the probe leaves no value for {}", probe.origin, parameter.name);
        scope_.set(i, values.at(0));
      }
    }
    return trial_works();
  }

  /// The failure that got furthest, or else the reason why a config does not apply.
  [[nodiscard]] std::string cause() const {
    return failure_.empty() ? "no config applies: " + refusal_ : failure_;
  }
  /// What the last probe printed in a form that the family cannot read; else empty.
  [[nodiscard]] const std::string& unreadable() const { return unreadable_; }
  [[nodiscard]] double left_s() const { return end_s_ - now_s(); }

 private:
  bool a_listed_config_works() {
    const Binary listing = run(commands_->list.evaluate(scope_));
    if (listing.status != Status::built) return false;
    const Value::List values = listed_values(listing, *family_);
    for (std::size_t i = 0; i < std::min(values.size(), kMostProbedConfigs) && left_s() > 0; ++i) {
      scope_.set(family_->parameters.size() - 1, values[i]);
      if (trial_works()) return true;
    }
    return false;
  }

  bool trial_works() {
    Script whole = commands_->applies.evaluate(scope_);
    whole.purpose = Script::Purpose::probe;
    for (const ScriptSpec* spec : {&commands_->build, &commands_->run}) {
      for (Step& step : spec->evaluate(scope_).steps) whole.steps.push_back(std::move(step));
    }
    return run(whole).status == Status::built;
  }

  Binary run(Script script) {
    // The ranks have no GPU of their own yet.
    const auto turn = claim_first_gpu(script, *device_, left_s() / 2);
    Binary result = run_now(script, *family_, left_s());
    if (result.status == Status::wrong) unreadable_ = result.message;
    std::string& noted = result.status == Status::invalid ? refusal_ : failure_;
    if (result.status != Status::built && steps_in(result.message) > steps_in(noted))
      noted = result.message;
    return result;
  }

  const Family* family_;
  const Commands* commands_;
  const DeviceFacts* device_;
  Scope scope_;
  double end_s_ = now_s() + kProbeLimitS;
  std::string failure_, refusal_, unreadable_;
};

}  // namespace

void probe_tools(const Family& family, const DeviceFacts& device) {
  const std::vector<ProbeSpec>& probes = family.implementation.commands->probes;
  if (probes.empty()) return;
  Prober prober(family, device);
  const auto refuse = [&](const std::string& cause) {
    fail("{}: the tools on {} failed a small trial, so none was recorded: {}{}",
         probes.front().origin, host_name(), cause, needs_note(family));
  };
  bool any_works = false;
  for (const ProbeSpec& probe : probes) {
    if (prober.left_s() <= 0) break;
    const bool works = prober.works(probe);
    if (!works && !prober.unreadable().empty()) refuse(prober.unreadable());
    any_works = any_works || works;
  }
  if (!any_works) refuse(prober.cause());
}

}  // namespace ksweep::worker
