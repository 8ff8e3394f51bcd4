#pragma once

// Finds the files that a command family's steps read, as far as the words of the commands tell.

#include <map>
#include <set>

#include "common/device/device_facts.hpp"
#include "common/family/family.hpp"
#include "common/support/files.hpp"

namespace ksweep::worker {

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
