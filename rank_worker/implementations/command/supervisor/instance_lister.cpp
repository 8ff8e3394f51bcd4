#include "rank_worker/implementations/command/supervisor/tools.hpp"

#include "common/process/event_loop.hpp"
#include "common/process/stop_signals.hpp"
#include "rank_worker/implementations/command/run_script.hpp"
#include "rank_worker/supervisor/compiler_pool.hpp"

namespace ksweep::worker {
namespace {

/// Runs a `list` script in the command compiler, and gives its distinct lines as values.
Value list_instances(const command::ScriptRequest& request, const Parameter& parameter,
                     double timeout_s) {
  CompilerPool pool(kCommandProgram, timeout_s);
  const auto build = std::make_shared<Build>();
  build->request = [&] { return BuildRequest{wire::encode(request)}; };
  pool.submit(build);
  EventLoop(&pool).run_until([&] {
    if (stop_signal() != 0) fail("stopped by a signal while listing instances");
    return !pool.step().empty();
  });
  const Binary& listing = build->binary();
  if (listing.status == Status::invalid) return Value::list({});
  if (listing.status != Status::built) throw Error(listing.message);
  Value::List values;
  std::set<std::string> seen;
  for (const std::string& line : wire::decode<std::vector<std::string>>(listing.code)) {
    if (!line.empty() && seen.insert(line).second) values.push_back(parameter.coerce(line));
  }
  return Value::list(std::move(values));
}

}  // namespace

void enable_listing(Sweep& sweep) {
  if (!sweep.family.lists_instances()) return;
  auto* listed = std::get_if<ListedSpec>(&sweep.domains.back());
  if (listed == nullptr || listed->values) return;
  listed->values = [family = std::make_shared<const Family>(sweep.family),
                    known = std::make_shared<std::map<std::string, Value>>(),
                    timeout_s = sweep.options.build_timeout_s](Scope& scope) {
    const ScriptSpec& spec = family->implementation.commands->list;
    const Script script = spec.evaluate(scope);
    const std::string key = wire::encode(script);
    try {
      if (!known->contains(key))
        known->emplace(key, list_instances({script, family->files.sources},
                                           family->parameters.back(), timeout_s));
    } catch (const Error& error) {
      fail("{}: cannot list the instances: {}", spec.steps.front().origin, error.what());
    }
    return known->at(key);
  };
}

}  // namespace ksweep::worker
