#include "interop/blas/yaml_document.hpp"

#include <yaml.h>

#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep::interop {
namespace {

constexpr int kMaxDepth = 32;

std::string text_of(const yaml_char_t* letters) {
  return letters == nullptr ? "" : reinterpret_cast<const char*>(letters);
}

}  // namespace

/// Reads libyaml's events, since its loader refuses an alias whose anchor is in another file.
class YamlParser::Events {
 public:
  explicit Events(const NamedText& file)
      : name_(file.name), bytes_(file.text.begin(), file.text.end()) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    bytes_.push_back('\n');
    yaml_parser_set_input_string(&parser_, bytes_.data(), bytes_.size());
  }
  Events(const Events&) = delete;
  Events& operator=(const Events&) = delete;
  ~Events() { yaml_parser_delete(&parser_); }

  /// Moves on to the next event, and gives its type.
  yaml_event_type_t next() {
    yaml_event_t event{};
    if (yaml_parser_parse(&parser_, &event) == 0) {
      line = parser_.problem_mark.line + 1;
      reject(fmt::format("not valid YAML: {}", parser_.problem != nullptr ? parser_.problem : ""));
    }
    type = event.type;
    line = event.start_mark.line + 1;
    // NOLINTBEGIN(cppcoreguidelines-pro-type-union-access): libyaml's events are unions.
    value = type == YAML_SCALAR_EVENT ? text_of(event.data.scalar.value) : "";
    anchor = text_of(type == YAML_SCALAR_EVENT           ? event.data.scalar.anchor
                     : type == YAML_ALIAS_EVENT          ? event.data.alias.anchor
                     : type == YAML_SEQUENCE_START_EVENT ? event.data.sequence_start.anchor
                     : type == YAML_MAPPING_START_EVENT  ? event.data.mapping_start.anchor
                                                         : nullptr);
    // NOLINTEND(cppcoreguidelines-pro-type-union-access)
    yaml_event_delete(&event);
    return type;
  }

  [[noreturn]] void reject(const std::string& cause) const {
    fail("{}:{}: {}", name_, line, cause);
  }

  yaml_event_type_t type = YAML_NO_EVENT;
  std::uint64_t line = 0;
  std::string value, anchor;

 private:
  std::string name_;
  std::vector<yaml_char_t> bytes_;
  yaml_parser_t parser_{};
};

const YamlNode* YamlNode::find(std::string_view key) const {
  const auto member = members.find(key);
  return member == members.end() ? nullptr : member->second;
}

std::vector<const YamlNode*> YamlParser::parse(const NamedText& file, const Include& include) {
  std::vector<const YamlNode*> documents;
  for (Events events(file); events.next() != YAML_STREAM_END_EVENT;) {
    if (events.type != YAML_DOCUMENT_START_EVENT) continue;
    events.next();
    documents.push_back(read_node(events, include, 0));
  }
  return documents;
}

/// Reads a node, from the current event to the node's last.
const YamlNode* YamlParser::read_node(Events& events, const Include& include, int depth) {
  const std::string anchor = events.anchor;
  if (events.type == YAML_ALIAS_EVENT) {
    if (!anchors_.contains(anchor)) {
      events.reject(fmt::format(
          "*{} is not defined; if an included file defines it, put that beside this one",
          sanitize_output(anchor, 60)));
    }
    return anchors_.at(anchor);
  }
  if (depth > kMaxDepth) events.reject(fmt::format("nested more than {} deep", kMaxDepth));
  YamlNode& node = nodes_.emplace_back(YamlNode{.line = events.line, .text = lower(events.value)});
  if (events.type == YAML_SEQUENCE_START_EVENT) {
    node.kind = YamlNode::Kind::list;
    while (events.next() != YAML_SEQUENCE_END_EVENT)
      node.items.push_back(read_node(events, include, depth + 1));
  } else if (events.type == YAML_MAPPING_START_EVENT) {
    node.kind = YamlNode::Kind::map;
    read_members(node, events, include, depth);
  }
  if (!anchor.empty()) anchors_[anchor] = &node;
  return &node;
}

void YamlParser::read_members(YamlNode& map, Events& events, const Include& include, int depth) {
  while (events.next() != YAML_MAPPING_END_EVENT) {
    const std::string key = read_node(events, include, depth + 1)->text;
    events.next();
    if (depth == 0 && key == "include" && events.type == YAML_SCALAR_EVENT) {
      include(events.value);
      continue;
    }
    if (depth == 0 && key == "tests" && map.members.contains(key))
      events.reject("Tests is given twice");
    const YamlNode* value = read_node(events, include, depth + 1);
    if (key != "<<") {
      map.members[key] = value;
      continue;
    }
    for (const YamlNode* base : value->items.empty() ? std::vector{value} : value->items)
      map.members.insert(base->members.begin(), base->members.end());
  }
}

}  // namespace ksweep::interop
