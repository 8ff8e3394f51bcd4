#pragma once

#include "common/model/record.hpp"
#include "common/process/spawn.hpp"
#include "rank_worker/backends/command/transcript.hpp"

namespace ksweep::command {

/// What a step's ending and output mean. The message is one line; a run's times are its samples.
Outcome judge(const Step& step, Script::Purpose purpose, const Ending& ending,
              const Transcript& transcript);

}  // namespace ksweep::command
