#include "cli/job.hpp"
#include "engine/load_sweep.hpp"
#include "rank_worker/supervisor/tools.hpp"

namespace ksweep::cli {
namespace {

int run(const Arguments& arguments) {
  return run_job(arguments, [&](const std::vector<NamedText>& options) {
    JobInput input{{load_sweep(arguments.operands.front(), options)}};
    worker::enable_listing(input.sweeps.front());
    return input;
  });
}

}  // namespace

Command run_command() {
  return {"run",
          "FILE -o OUT.h5",
          1,
          1,
          "Start or resume a sweep. FILE is a sweep, a manifest, a T1 file or a built-in family.",
          job_options({}),
          run};
}

}  // namespace ksweep::cli
