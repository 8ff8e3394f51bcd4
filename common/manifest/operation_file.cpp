#include "common/manifest/operation_file.hpp"

#include <algorithm>

#include "common/support/error.hpp"
#include "common/support/regex.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

TomlItem* child(TomlItem& table, std::string_view key) {
  const auto found = std::ranges::find(table.children, key, &TomlItem::name);
  return found == table.children.end() ? nullptr : &*found;
}

/// Marks the files that references and the `init` of buffers name as the operation's own.
void prefix_files(TomlItem& item) {
  const bool is_launch = item.kind == TomlItem::Kind::table &&
                         (item.find("entry") != nullptr || item.find("function") != nullptr);
  if (is_launch && item.find("library") == nullptr) static_cast<void>(item.at("source"));
  for (TomlItem& part : item.children) {
    if (part.kind != TomlItem::Kind::scalar) {
      prefix_files(part);
    } else if (part.name == "source" || part.name == "file" || part.name == "python") {
      part.value = std::string(kOperationFolder) + part.text();
    }
  }
}

/// Whether the item has one of the names, or an expression in it uses one.
bool involves(const TomlItem& item, const std::vector<std::string>& names) {
  const Regex word(R"(\b()" + join(names, "|") + R"()\b)");
  const auto uses = [&](const TomlItem& part) {
    return part.value.is_text() && word.find(part.value.text()).has_value();
  };
  return std::ranges::count(names, item.name) != 0 || uses(item) ||
         std::ranges::any_of(item.children, uses);
}

/// Removes the problem parameters that a command does not list, and all that depends on them.
void keep_parameters(TomlItem& operation, const TomlItem& listed) {
  std::vector<std::string> dropped;
  for (const TomlItem& parameter : operation.entries_at("problem"))
    dropped.push_back(parameter.name);
  for (const TomlItem& name : listed.list()) {
    if (std::erase(dropped, name.text()) == 0)
      name.reject(fmt::format("'{}' is listed twice, or is none of {}", name.text(),
                              names_of(operation.entries_at("problem"))));
  }
  if (dropped.empty()) return;
  for (const TomlItem& derived : operation.entries_at("derived")) {
    if (involves(derived, dropped)) dropped.push_back(derived.name);
  }
  const auto is_dropped = [&](const TomlItem& item) { return involves(item, dropped); };
  std::erase_if(child(operation, "problem")->children,
                [&](const TomlItem& item) { return std::ranges::count(dropped, item.name) != 0; });
  std::erase_if(operation.children, [&](const TomlItem& item) {
    return (item.name == "flops" || item.name == "bytes") && is_dropped(item);
  });
  for (TomlItem& part : operation.children) {
    if (part.name != "problem") std::erase_if(part.children, is_dropped);
  }
}

/// A command checks its own results, so it takes the problems, but not the reference and its
/// limits.
void adapt_to_command(TomlItem& operation, const TomlItem& manifest) {
  std::erase_if(operation.children, [](const TomlItem& item) {
    return item.name == "buffers" || item.name == "reference" || item.name == "constraints" ||
           item.name == "specialize" || item.name == "baselines";
  });
  if (const TomlItem* listed = manifest.find("parameters")) keep_parameters(operation, *listed);
}

void check_kernel_keeps_to(const TomlItem& operation, const TomlItem& manifest) {
  const std::string& name = operation.at("name").text();
  for (const TomlItem& item : manifest.entries_at("problem")) {
    if (operation.at("problem").find(item.name) == nullptr)
      item.reject(fmt::format("the operation {} has no problem parameter '{}'; it has {}", name,
                              item.name, names_of(operation.entries_at("problem"))));
  }
  for (const TomlItem& item : manifest.entries_at("tune")) {
    if (find_named(operation.entries_at("derived"), item.name) != nullptr)
      item.reject(fmt::format("the operation {} has '{}' already", name, item.name));
  }
  for (const TomlItem& item : manifest.entries_at("buffers")) {
    if (item.at("role").text() != "scratch")
      item.reject(
          fmt::format("the operation {} gives the inputs and outputs ({}); add only scratch", name,
                      names_of(operation.entries_at("buffers"))));
  }
}

/// Adds the implementation's entries to the operation's table of the same name. They may give a
/// parameter other values, but may not redefine anything else.
void add_entries(TomlItem& table, const TomlItem& own, TomlItem& problem_values) {
  for (const TomlItem& entry : own.entries()) {
    TomlItem* known = child(table, entry.name);
    if (known == nullptr) {
      table.children.push_back(entry);
    } else if (table.name == "problem") {
      problem_values.children.push_back(entry);
    } else if (table.name == "shrink") {
      *known = entry;
    } else {
      entry.reject(fmt::format("the operation has '{}' already, at {}", entry.name, known->origin));
    }
  }
}

}  // namespace

TomlItem parse_operation(std::string_view name, const std::string& text) {
  TomlItem root = parse_toml({fmt::format("operation {}", name), text});
  root.allow_only({"name", "description", "flops", "bytes", "sizes", "baselines", "specialize",
                   "constraints", "problem", "shrink", "derived", "metrics", "buffers",
                   "reference"});
  for (const std::string_view key : {"name", "problem"}) static_cast<void>(root.at(key));
  for (TomlItem& item : root.children) {
    if (item.name == "buffers" || item.name == "reference") prefix_files(item);
  }
  return root;
}

TomlItem with_operation(const TomlItem& manifest, const TomlItem& operation) {
  TomlItem whole = operation;
  whole.origin = manifest.origin;
  if (manifest.find("command") != nullptr) {
    adapt_to_command(whole, manifest);
  } else {
    check_kernel_keeps_to(operation, manifest);
  }
  for (TomlItem& item : whole.children) {
    if (item.name == "name" || item.name == "specialize" || item.name == "constraints")
      item.name = "operation." + item.name;
  }
  std::erase_if(whole.children, [](const TomlItem& item) { return item.name == "description"; });
  TomlItem problem_values{"problem.values", manifest.origin, TomlItem::Kind::table};
  for (const TomlItem& own : manifest.entries()) {
    if (own.name == "parameters") continue;
    TomlItem* known = child(whole, own.name);
    if (known == nullptr) {
      whole.children.push_back(own);
    } else if (own.name != "reference" && known->kind == TomlItem::Kind::table) {
      add_entries(*known, own, problem_values);
    } else {
      own.reject(fmt::format("'{}' comes from the operation; leave it out here", own.name));
    }
  }
  whole.children.push_back(std::move(problem_values));
  return whole;
}

TomlItem whole_manifest(const FamilyFiles& files) {
  TomlItem manifest = parse_toml(files.manifest);
  const NamedText* stored = find_named(files.sources, kOperationFile);
  if (stored == nullptr) return manifest;
  return with_operation(manifest, parse_operation(manifest.at("operation").text(), stored->text));
}

}  // namespace ksweep
