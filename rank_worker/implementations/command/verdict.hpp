#pragma once

#include "common/process/spawn.hpp"
#include "common/protocol/record.hpp"
#include "rank_worker/implementations/command/output_scanner.hpp"

namespace ksweep::worker::command {

/// Derives an outcome from a step's exit status and output. The message is one line, and the times
/// that a `run` step prints become the samples.
Outcome classify_step(const Step& step, Script::Purpose purpose, const ExitStatus& exit,
                      const OutputScanner& scanner);

}  // namespace ksweep::worker::command
