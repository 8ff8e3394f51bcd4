#pragma once

// Which scripts and sources a command reaches without giving their paths: a Python module, a
// Makefile, and what those mention in turn.

#include <set>
#include <string>

#include "common/support/files.hpp"

namespace ksweep::worker {

/// Gives the sources that lie in `folders` or beside a source among `files`, and whose names
/// without their extensions are words of `texts` or of a source already found. A subfolder is
/// searched if its name is such a word. Results, reports and logs never count as sources.
std::set<Path> mentioned_sources(const std::set<std::string>& texts, const std::set<Path>& files,
                                 const std::set<Path>& folders);

}  // namespace ksweep::worker
