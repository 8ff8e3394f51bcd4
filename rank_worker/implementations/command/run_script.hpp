#pragma once

#include "common/protocol/child_messages.hpp"
#include "rank_worker/implementations/command/output_scanner.hpp"
#include "rank_worker/implementations/command/runner.hpp"

namespace ksweep::worker::command {

/// What the worker sends to the command compiler and the command executor.
struct ScriptRequest {
  Script script;
  std::vector<NamedText> files;  ///< What the scratch folder starts with.
  static auto fields(auto& s) { return std::tie(s.script, s.files); }
};

struct ScriptResult {
  Outcome outcome;
  std::vector<std::string> instances{};  ///< From a `list` script.
  std::vector<NamedText> outputs{};      ///< From a `build` script.
};

/// Runs the steps, until one does not pass, in a folder that holds only the request's files.
ScriptResult run_script(Runner& runner, const ScriptRequest& request,
                        const std::vector<std::string>& variables);

}  // namespace ksweep::worker::command
