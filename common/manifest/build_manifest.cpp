#include "common/manifest/build_manifest.hpp"

#include <algorithm>

#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

using Slots = std::vector<std::size_t>;

void add_once(Slots& slots, std::size_t slot) {
  if (std::ranges::count(slots, slot) == 0) slots.push_back(slot);
}

void add_slots_of(const Template& text, Slots& slots) {
  for (const Expression& expression : text.expressions()) {
    for (const std::size_t slot : expression.slots()) add_once(slots, slot);
  }
}

void add_listed(const TomlItem& root, std::string_view key, const Family& family, Slots& slots) {
  for (const TomlItem& item : root.list_at(key)) {
    const std::size_t slot = item.located([&] { return family.slot_of(item.text()); });
    if (!is_identifier(item.text()))
      item.reject(fmt::format("give {} a name under [derived] first", item.text()));
    add_once(slots, slot);
  }
}

void read_flags(const TomlItem& list, const std::string& backend, Family& family) {
  for (const TomlItem& item : list.list()) {
    // A header found through such a flag would not be stored with the source.
    for (const std::string_view prefix :
         {"-I", "-include", "-isystem", "-iquote", "--include", "--pre-include"}) {
      if (item.text().starts_with(prefix)) item.reject("name header folders under 'include_dirs'");
    }
    family.implementation.flags.push_back({backend, item.text_or_template(family)});
  }
}

void read_compiler(const TomlItem& root, Family& family) {
  const TomlItem* compiler = root.find("compiler");
  if (compiler != nullptr && compiler->text() != "toolkit" && compiler->text() != "runtime")
    compiler->reject(R"('compiler' is "runtime" (NVRTC or hiprtc) or "toolkit" (nvcc or hipcc))");
  const bool has_host_code = std::ranges::any_of(family.all_launches(), &LaunchSpec::host_function);
  if (has_host_code && compiler != nullptr && compiler->text() == "runtime")
    compiler->reject("only the toolkit's compiler can build a host function");
  family.implementation.uses_toolkit =
      has_host_code || (compiler != nullptr && compiler->text() == "toolkit");
  const TomlItem* options = root.find("options");
  if (options == nullptr) return;
  if (options->kind == TomlItem::Kind::table) {
    options->allow_only({"hip", "cuda", "host"});
    for (const TomlItem& entry : options->entries()) read_flags(entry, entry.name, family);
  } else {
    read_flags(*options, "", family);
  }
}

}  // namespace

void read_build_keys(const TomlItem& root, Family& family) {
  read_compiler(root, family);
  Implementation& own = family.implementation;
  Slots in_entries;
  for (const LaunchSpec* launch : family.all_launches()) {
    if (launch->entry_expression) add_slots_of(*launch->entry_expression, in_entries);
  }
  // A template's parameter often has the name of the tuning parameter that an entry passes for it.
  for (const Parameter& tuned : std::span(family.parameters).subspan(family.problem_size)) {
    const std::size_t slot = family.slot_of(tuned.name);
    if (root.find("macros") == nullptr && std::ranges::count(in_entries, slot) == 0)
      own.macros.push_back(slot);
  }
  add_listed(root, "macros", family, own.macros);
  add_listed(root, "specialize", family, own.macros);
  if (root.find("operation") == nullptr) family.operation.macros = own.macros;
  add_listed(root, "operation.specialize", family, family.operation.macros);

  own.compiled_in = own.macros;
  for (const CompilerFlag& flag : own.flags) add_slots_of(flag.text, own.compiled_in);
  for (const LaunchSpec& launch : own.launches) {
    if (launch.entry_expression) add_slots_of(*launch.entry_expression, own.compiled_in);
    for (const MacroSpec& macro : launch.macros) add_slots_of({{macro.value}}, own.compiled_in);
  }
}

}  // namespace ksweep
