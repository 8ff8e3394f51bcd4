#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/support/files.hpp"

namespace ksweep {

/// A kernel's source with every header that `include_dirs` or its own folder provide written out
/// in place. One text is then all that a compiler, the cache key and the result file need.
/// `#line` directives keep messages pointing at the files; they use `name` and the names in the
/// `#include` lines, so the text is the same wherever the files lie.
std::string read_kernel_source(const Path& file, const std::string& name,
                               const std::vector<Path>& include_dirs);

/// The text to compile: the source's system includes, the macros, then the source. A macro such
/// as `T` would break a header that came after it.
std::string with_preamble(std::string_view source, std::string_view preamble);
std::string system_includes(std::string_view source);

/// The same, for a person to edit. `without_preamble` removes the macros again, since the reference
/// and other configs need other macros.
std::string with_marked_preamble(std::string_view source, std::string_view preamble);
std::string without_preamble(std::string text);

/// False only if the source cannot define a function of this name.
bool may_define(std::string_view source, std::string_view entry);

/// False only if the source has no `__constant__` variable of this name that a loader can find.
bool may_define_constant(std::string_view source, std::string_view variable);
std::string no_such_constant(std::string_view source_name, std::string_view variable);

/// The source with spaces in place of its comments.
std::string without_comments(std::string_view source);

}  // namespace ksweep
