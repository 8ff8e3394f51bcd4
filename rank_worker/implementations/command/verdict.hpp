#pragma once

#include "common/process/spawn.hpp"
#include "common/protocol/record.hpp"
#include "rank_worker/implementations/command/output_scanner.hpp"

namespace ksweep::worker::command {

/// What a step's ending and output mean. The message is one line; a run's times are its samples.
Outcome classify_step(const Step& step, Script::Purpose purpose, const ExitStatus& exit,
                      const OutputScanner& scanner);

}  // namespace ksweep::worker::command
