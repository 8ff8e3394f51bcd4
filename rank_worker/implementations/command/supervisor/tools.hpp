#pragma once

// What a worker finds out about a command family's tools: their instances, programs and files.

#include <map>
#include <memory>
#include <set>

#include "common/device/device_facts.hpp"
#include "common/device/tool_identity.hpp"
#include "common/family/family.hpp"
#include "common/protocol/child_messages.hpp"
#include "common/support/files.hpp"
#include "common/sweep/sweep.hpp"
#include "rank_worker/supervisor/platform.hpp"

namespace ksweep::worker {

/// Lets a sweep run its family's `list` step when it needs the instances, once for each distinct
/// command. A listing that fails throws an Error.
void enable_listing(Sweep& sweep);

/// Runs the family's probes. Throws if none works, or if the output of one cannot be read.
void probe_tools(const Family& family, const DeviceFacts& device);

/// Shows the script only the rank's first GPU, and keeps others off that until the result is
/// destroyed. It waits for them for at most `wait_s`.
std::shared_ptr<Descriptor> claim_first_gpu(Script& script, const DeviceFacts& first,
                                            double wait_s);

/// Runs a script in a command compiler, and waits for its end.
Binary run_now(const Script& script, const Family& family, double timeout_s);
/// The distinct values that a `list` script found. Throws if it failed.
Value::List listed_values(const Binary& listing, const Family& family);
/// A line that says which tools the family needs; empty if its manifest does not say.
std::string needs_note(const Family& family);

/// The children that run a command family's scripts, on the devices of any back end.
inline const ChildProgram kCommandProgram{"command", true};

/// Extends a toolchain by a hash of each variable, program and file that a command family names,
/// so that a resume notices a change. A result file of the first release has no such hashes, and
/// keeps its form while its programs stay the same. Throws if a program is missing.
std::string with_tool_hashes(const std::string& toolchain, const Family& family,
                             const DeviceFacts& device, bool build_only, const ToolHistory& history,
                             std::vector<std::string>& warnings);

// These find the files that the steps read, as far as the words of the commands tell.

/// Whether a step finds this program in its scratch folder: among the `files`, or a build's
/// outputs.
bool is_in_scratch(const Path& program, const Family& family);

/// Maps each path that is named to the files that it stands for. A folder's path ends with a slash.
using NamedFiles = std::map<Path, std::set<Path>>;

/// The existing files that the step's arguments and variables name, also within an option or a
/// shell's command, and for any values that the manifest gives its parameters. A folder stands for
/// its headers after `-I`, and for all its files if its path starts from `home`, the manifest's
/// folder. What is named as an output does not count. The scripts and sources that these words
/// and files mention count too.
NamedFiles named_files(const StepSpec& step, const Path& home, const Family& family,
                       const DeviceFacts& device);

/// Gives the sources that lie in `folders` or beside a source among `files`, and whose names
/// without their extensions are words of `texts` or of a source already found. A subfolder is
/// searched if its name is such a word. Results, reports and logs never count as sources.
std::set<Path> mentioned_sources(const std::set<std::string>& texts, const std::set<Path>& files,
                                 const std::set<Path>& folders);

}  // namespace ksweep::worker
