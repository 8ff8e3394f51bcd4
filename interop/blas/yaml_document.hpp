#pragma once

// Parses YAML with libyaml, and supports the `include:` by which bench files share their anchors.

#include <deque>
#include <functional>
#include <map>

#include "common/family/family.hpp"

namespace ksweep::interop {

/// Keys and values are in lower case. An alias is a pointer to the node that it names.
struct YamlNode {
  enum class Kind : unsigned char { scalar, list, map };

  Kind kind = Kind::scalar;
  std::uint64_t line = 0;
  std::string text{};
  std::vector<const YamlNode*> items{};
  std::map<std::string, const YamlNode*, std::less<>> members{};  ///< Includes `<<` merges.

  /// Null if it has no such member.
  [[nodiscard]] const YamlNode* find(std::string_view key) const;
};

/// Owns the nodes, and keeps the anchors from one file to the next.
class YamlParser {
 public:
  using Include = std::function<void(const std::string& name)>;

  /// Returns the file's documents, and calls `include` for each such key. Errors give the line.
  std::vector<const YamlNode*> parse(const NamedText& file, const Include& include);

 private:
  class Events;

  const YamlNode* read_node(Events& events, const Include& include, int depth);
  void read_members(YamlNode& map, Events& events, const Include& include, int depth);

  std::deque<YamlNode> nodes_;
  std::map<std::string, const YamlNode*> anchors_;
};

}  // namespace ksweep::interop
