// The compiler of command families: it runs their list, applies and build steps.

#include "common/support/wire.hpp"
#include "rank_worker/backends/compiler.hpp"
#include "rank_worker/implementations/command/run_script.hpp"

namespace ksweep::worker {
namespace {

command::Runner& runner() {
  static command::Runner only;
  return only;
}

}  // namespace

std::string toolchain_identity() {
  runner();  // From here on, it tidies up after a supervisor that has died.
  return "commands";
}

Binary compile(const BuildRequest& request) {
  const auto script = wire::decode<command::ScriptRequest>(request.source);
  const command::ScriptResult result = command::run_script(runner(), script, {});
  if (result.outcome.status != Status::pass) return {result.outcome.status, result.outcome.message};
  return {.code = script.script.purpose == Script::Purpose::list ? wire::encode(result.instances)
                                                                 : wire::encode(result.outputs)};
}

}  // namespace ksweep::worker
