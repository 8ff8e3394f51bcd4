#pragma once

#include "common/protocol/child_messages.hpp"
#include "rank_worker/implementations/command/runner.hpp"

namespace ksweep::worker::command {

struct ScriptResult {
  Outcome outcome;
  std::vector<std::string> instances{};  ///< Of a listing.
  std::vector<NamedText> outputs{};      ///< Of a build.
};

/// Runs the steps, until one does not pass, in a folder that holds only the request's files.
ScriptResult perform(Runner& runner, const ScriptRequest& request,
                     const std::vector<std::string>& variables);

}  // namespace ksweep::worker::command
