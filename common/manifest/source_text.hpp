#pragma once

// Looks at C++ source as text. Only a compiler knows what a source means, so these answers are used
// to find files and to give early errors, and never to change the code.

#include <string>
#include <string_view>

namespace ksweep {

/// The source with spaces in place of its comments. Every other character keeps its position.
std::string without_comments(std::string_view source);

/// Whether the text has this identifier, and not only as a part of a longer one.
bool has_word(std::string_view text, std::string_view word);

/// False only if the source cannot define a function of this name.
bool may_define(std::string_view source, std::string_view entry);

/// False only if the source has no `__constant__` variable of this name that a loader can find.
bool may_define_constant(std::string_view source, std::string_view variable);
std::string no_such_constant(std::string_view source_name, std::string_view variable);

/// A directive that makes the compiler report the next line under this number and file name.
std::string line_directive(std::size_t line, std::string name);

}  // namespace ksweep
