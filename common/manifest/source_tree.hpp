#pragma once

// Lays a family's stored files out as a compiler expects to find them on disk.

#include "common/family/family.hpp"

namespace ksweep {

struct SourceTree {
  /// The system headers that the source starts with, and the directives between them. They are
  /// compiled before a trial's macros, since a macro such as `T` would break them.
  std::string head;
  std::vector<NamedText> files;  ///< By their paths from the tree's root; the source comes first.
  std::vector<std::string> folders;  ///< Where headers are searched: in the tree, or absolute.
};

SourceTree source_tree(const Family& family, std::size_t source);

/// The source with these macros after its head, between two comments, for a person to edit.
std::string with_marked_macros(const Family& family, std::size_t source, std::string_view macros);
/// Removes them again, since the reference and other configs need other macros.
std::string without_marked_macros(std::string text);

}  // namespace ksweep
