#pragma once

// Configs as lines of text: `BLOCK_M=64 BLOCK_N=32`, with a value in single quotes where a shell
// would need them. If all that a family tunes is what its tool lists, the tool's line is the
// config.

#include <string>
#include <vector>

#include "common/sweep/sweep.hpp"

namespace ksweep {

std::string instance_line(const Family& family, const Point& config);

/// The lines that are neither blank nor comments, trimmed.
std::vector<std::string> instance_lines(std::string_view text);

/// The words of such a line, without their quotes, up to a comment. Nothing if a quote is open.
std::optional<std::vector<std::string>> instance_words(std::string_view line);

/// Narrows the sweep to the configs in these lists. Values that it was narrowed to before still
/// apply.
void keep_to_instances(Sweep& sweep, const std::vector<NamedText>& lists);

}  // namespace ksweep
