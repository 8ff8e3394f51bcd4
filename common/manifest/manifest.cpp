#include "common/manifest/manifest.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/hex.hpp>
#include <functional>

#include "common/device/element_type.hpp"
#include "common/manifest/command_manifest.hpp"
#include "common/manifest/data_files.hpp"
#include "common/manifest/domain.hpp"
#include "common/manifest/kernel_manifest.hpp"
#include "common/manifest/kernel_source.hpp"
#include "common/manifest/operation_file.hpp"
#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

/// Gives the text of the file that `item` names. `name` is its name among the family's sources.
using SourceLoader = std::function<std::string(const TomlItem& item, const std::string& name,
                                               const TomlItem& root, SourceKind kind)>;

constexpr std::size_t kMaxNames = 256;
constexpr auto kReservedNames =
    std::to_array<std::string_view>({"id", "status", "time_us", "tflops", "rank", "and", "or",
                                     "not", "in", "if", "else", "for", "True", "False"});

class ManifestReader {
 public:
  ManifestReader(const NamedText& manifest, SourceLoader load_source)
      : root_(parse_toml(manifest)), load_source_(std::move(load_source)) {
    family_.files.manifest = manifest;
  }

  Family read() {
    const bool runs_commands = root_.find("command") != nullptr;
    const bool recorded = root_.find("recorded_by") != nullptr;
    check_keys(runs_commands, recorded);
    if (runs_commands) read_files();
    if (const TomlItem* main = root_.find("source")) source(*main, SourceKind::code);
    if (const TomlItem* operation = root_.find("operation")) {
      const std::string name(kOperationFile);
      family_.files.sources.push_back(
          {name, load_source_(*operation, name, root_, SourceKind::text)});
      root_ = whole_manifest(family_.files);
    }
    read_name();
    read_options();
    read_parameters();
    for (const std::string_view key : {"operation.constraints", "constraints"}) {
      family_.operation.constraints = family_.constraints.size();
      for (const TomlItem& item : root_.list_at(key))
        family_.constraints.push_back(item.expression(family_));
    }
    if (const TomlItem* flops = root_.find("flops"))
      family_.operation.flops = flops->expression(family_);
    read_macros();
    read_instance_tree();
    read_metrics();
    for (const TomlItem& item : root_.list_at("baselines"))
      family_.operation.baselines.push_back(item.text());
    std::erase(family_.operation.baselines, family_.name);
    if (runs_commands) {
      read_commands(root_.at("command"), family_);
    } else if (!recorded) {
      read_kernels(root_, family_,
                   [this](const TomlItem& item, SourceKind kind) { return source(item, kind); });
    }
    return std::move(family_);
  }

 private:
  void check_keys(bool runs_commands, bool recorded) const {
    if (recorded) {
      root_.allow_only({"name", "description", "recorded_by", "flops", "constraints", "problem",
                        "tune", "default", "derived", "metrics", "sizes"});
    } else if (runs_commands) {
      root_.allow_only({"name", "description", "operation", "parameters", "files", "flops",
                        "constraints", "problem", "tune", "default", "shrink", "derived", "metrics",
                        "sizes", "instance_tree", "command"});
    } else {
      root_.allow_only({"name",      "description", "operation",     "source",     "include_dirs",
                        "options",   "flops",       "constraints",   "specialize", "baselines",
                        "problem",   "tune",        "default",       "shrink",     "derived",
                        "metrics",   "sizes",       "instance_tree", "buffers",    "launch",
                        "reference", "command",     "tensor_maps"});
    }
    if (const TomlItem* listed = root_.find("parameters"); listed && !root_.find("operation"))
      listed->reject("'parameters' chooses among those of an 'operation', and none is named");
  }

  void read_name() {
    family_.name = root_.at("name").text();
    const TomlItem* operation = root_.find("operation.name");
    family_.operation.name = operation != nullptr ? operation->text() : family_.name;
    std::string plain = "_" + family_.name;
    std::erase_if(plain, [](char c) { return c == '-' || c == '.'; });
    if (plain.size() == 1 || !is_identifier(plain)) {
      root_.at("name").reject("a family's name is made of letters, digits, '_', '-' and '.'");
    }
  }

  std::size_t source(const TomlItem& item, SourceKind kind) {
    auto& sources = family_.files.sources;
    const NamedText* known = find_named(sources, item.text());
    if (known == nullptr)
      known = &sources.emplace_back(
          NamedText{item.text(), load_source_(item, item.text(), root_, kind)});
    return static_cast<std::size_t>(known - sources.data());
  }

  void read_files() {
    // Commands may name programs beside the manifest, and run in other folders.
    std::string& manifest = family_.files.manifest.name;
    manifest = std::filesystem::absolute(manifest).lexically_normal();
    for (const TomlItem& item : root_.list_at("files")) {
      for (const NamedText& earlier : family_.files.sources) {
        if (Path(earlier.name).filename() == Path(item.text()).filename())
          item.reject(fmt::format("{} and {} would have one name in the scratch folder",
                                  earlier.name, item.text()));
      }
      source(item, SourceKind::text);
    }
  }

  void read_metrics() {
    for (const TomlItem& item : root_.list_at("sizes"))
      family_.operation.sizes.push_back(item.located([&] { return family_.slot_of(item.text()); }));
    for (const TomlItem& item : root_.entries_at("metrics")) {
      check_new_name(item);
      const Expression expression = item.expression(family_);
      family_.metrics.push_back({item.name, expression, family_.parameters_of(expression)});
    }
  }

  void read_instance_tree() {
    const TomlItem* table = root_.find("instance_tree");
    if (table == nullptr) return;
    table->allow_only({"folder", "file", "problem"});
    const auto name = [&](const TomlItem& item) {
      Expression expression = item.expression(family_);
      if (family_.depends_on_config(expression))
        item.reject(fmt::format("'{}' can depend on the problem alone", item.name));
      return expression;
    };
    InstanceTree tree{name(table->at("folder")), name(table->at("file"))};
    for (const TomlItem& item : table->entries_at("problem")) {
      const std::size_t i = item.located([&] { return family_.parameter_index(item.name); });
      tree.domains.emplace_back(i, read_domain(item, family_, i));
    }
    family_.instance_tree = std::move(tree);
  }

  void read_options() {
    const auto add = [&](const TomlItem& options, const std::string& backend) {
      for (const TomlItem& item : options.list()) {
        // A header found through such a flag would not be stored with the source.
        for (const std::string_view prefix :
             {"-I", "-include", "-isystem", "-iquote", "--include", "--pre-include"}) {
          if (item.text().starts_with(prefix))
            item.reject("name header folders under 'include_dirs'");
        }
        family_.implementation.flags.push_back({backend, item.text()});
      }
    };
    const TomlItem* options = root_.find("options");
    if (options == nullptr) return;
    if (options->kind == TomlItem::Kind::table) {
      options->allow_only({"hip", "cuda", "host"});
      for (const TomlItem& entry : options->entries()) add(entry, entry.name);
    } else {
      add(*options, "");
    }
  }

  void check_new_name(const TomlItem& item) const {
    if (!is_identifier(item.name))
      item.reject(fmt::format("'{}' is not a C identifier", item.name));
    if (std::ranges::count(kReservedNames, item.name) != 0 ||
        find_named(element_types(), item.name) != nullptr) {
      item.reject(fmt::format("'{}' is a result column, a type or a keyword; choose another name",
                              item.name));
    }
    if (item.name == "constraints" || item.name == "specialize" || item.name == "include_dirs") {
      item.reject(fmt::format("move '{}' above the first table; here TOML makes it part of one",
                              item.name));
    }
    if (find_named(family_.parameters, item.name) != nullptr) {
      item.reject(fmt::format("'{}' is already a parameter", item.name));
    }
    if (family_.parameters.size() + family_.derived.size() >= kMaxNames) {
      item.reject(fmt::format("more than {} parameters and derived values", kMaxNames));
    }
  }

  /// Names come first, since ranges may use derived values and those may use any parameter.
  void read_parameters() {
    std::vector<TomlItem> items = root_.entries_at("problem");
    family_.problem_size = items.size();
    for (const TomlItem& item : root_.entries_at("tune")) items.push_back(item);
    for (const TomlItem& item : items) {
      check_new_name(item);
      family_.parameters.push_back({.name = item.name, .kind = kind_of_domain(item)});
    }
    const TomlItem* command = root_.find("command");
    if (const auto listed = command == nullptr ? std::nullopt : listed_parameter(*command)) {
      check_new_name(*listed);
      family_.parameters.push_back({.name = listed->name, .kind = ValueKind::text});
    }
    for (const TomlItem& item : root_.entries_at("derived")) {
      check_new_name(item);
      const Expression expression = item.expression(family_);
      family_.derived.push_back({item.name, expression, family_.parameters_of(expression)});
    }
    for (std::size_t i = 0; i < items.size(); ++i) {
      family_.parameters[i].domain = read_domain(items[i], family_, i);
    }
    for (const TomlItem& item : root_.entries_at("problem.values")) {
      const std::size_t i = family_.parameter_index(item.name);
      Parameter& parameter = family_.parameters[i];
      parameter.default_domain = std::exchange(parameter.domain, read_domain(item, family_, i));
    }
    for (const TomlItem& item : root_.entries_at("shrink")) {
      const std::size_t i = item.located([&] { return family_.parameter_index(item.name); });
      family_.parameters[i].shrink_domain = read_domain(item, family_, i);
    }
    for (const TomlItem& item : root_.entries_at("default")) {
      const std::size_t i = item.located([&] { return family_.parameter_index(item.name); });
      if (i < family_.problem_size) item.reject("[default] is for the parameters of [tune]");
      family_.parameters[i].default_domain = read_domain(item, family_, i);
    }
  }

  void add_macros(std::string_view key, std::vector<std::size_t>& macros) const {
    for (const TomlItem& item : root_.list_at(key)) {
      const std::string& name = item.text();
      const std::size_t slot = item.located([&] { return family_.slot_of(name); });
      if (!is_identifier(name))
        item.reject(fmt::format("give {} a name under [derived] first", name));
      if (std::ranges::count(macros, slot) == 0) macros.push_back(slot);
    }
  }

  void read_macros() {
    std::vector<std::size_t>& macros = family_.implementation.macros;
    for (const Parameter& tuned : std::span(family_.parameters).subspan(family_.problem_size))
      macros.push_back(family_.slot_of(tuned.name));
    add_macros("specialize", macros);
    if (root_.find("operation") == nullptr) family_.operation.macros = macros;
    add_macros("operation.specialize", family_.operation.macros);
  }

  TomlItem root_;
  SourceLoader load_source_;
  Family family_;
};

/// Where the operation that a manifest names lies now; nothing if it names none.
std::optional<Path> operation_file(const FamilyFiles& files) {
  const TomlItem root = parse_toml(files.manifest);
  if (root.find("operation") == nullptr) return std::nullopt;
  return find_operation(root.at("operation").text(), Path(files.manifest.name).parent_path());
}

bool is_impostor(const Path& file, const std::string& name) {
  const Path builtin = builtin_operation(name);
  return std::filesystem::exists(builtin) && !std::filesystem::equivalent(builtin, file);
}

std::vector<Path> include_dirs_of(const TomlItem& root, const Path& folder) {
  std::vector<Path> folders;
  for (const TomlItem& dir : root.list_at("include_dirs")) {
    folders.push_back(folder / dir.text());
    if (!std::filesystem::is_directory(folders.back()))
      dir.reject(fmt::format("there is no folder {}", folders.back().string()));
  }
  return folders;
}

}  // namespace

Family load_family(const Path& manifest) {
  const Path folder = manifest.parent_path();
  DataFiles data;
  const auto load = [&](const TomlItem& item, const std::string& name, const TomlItem& root,
                        SourceKind kind) {
    std::vector<Path> include_dirs = include_dirs_of(root, folder);
    Path file = folder / name;
    if (const TomlItem* named = root.find("operation")) {
      const Path operation = named->located([&] { return find_operation(named->text(), folder); });
      if (name.starts_with(kOperationFolder)) {
        include_dirs.clear();
        file = name == kOperationFile
                   ? operation
                   : operation.parent_path() / name.substr(kOperationFolder.size());
      }
      include_dirs.push_back(operation.parent_path());
    }
    include_dirs.push_back(builtin_headers());
    return item.located([&] {
      return kind == SourceKind::code   ? read_kernel_source(file, name, include_dirs)
             : kind == SourceKind::data ? add_data_file(data, file)
                                        : read_text(file);
    });
  };
  Family family = ManifestReader({manifest.string(), read_text(manifest)}, load).read();
  family.files.data = std::move(data);
  // Results and libraries know an operation by its name, so a changed copy needs another.
  if (const auto own = operation_file(family.files);
      own && is_impostor(*own, family.operation.name))
    fail("{}: '{}' is the name of a built-in operation; give this one another", own->string(),
         family.operation.name);
  return family;
}

Family parse_family(const FamilyFiles& files) {
  DataFiles data;
  const auto load = [&](const TomlItem& item, const std::string& name, const TomlItem& /*root*/,
                        SourceKind kind) {
    const NamedText* source = find_named(files.sources, name);
    if (source == nullptr) item.reject(fmt::format("the source {} was not stored", name));
    if (kind != SourceKind::data) return source->text;
    if (!is_data_id(source->text)) return add_data(data, boost::algorithm::unhex(source->text));
    if (const auto held = files.data.find(source->text); held != files.data.end())
      data.insert(*held);
    return source->text;
  };
  Family family = ManifestReader(files.manifest, load).read();
  family.files.data = std::move(data);
  return family;
}

std::string read_edited_source(const Path& file, const FamilyFiles& files) {
  std::vector<Path> include_dirs{builtin_headers()};
  try {
    if (const auto operation = operation_file(files))
      include_dirs.insert(include_dirs.begin(), operation->parent_path());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // The operation's folder has gone, but a source that `replay` wrote out needs no headers.
  }
  return without_preamble(read_kernel_source(file, file.filename(), include_dirs));
}

std::string as_family_name(std::string_view name) {
  std::string plain(name.substr(0, 100));
  std::ranges::replace_if(
      plain, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '.'; }, '_');
  return plain.find_first_not_of("-.") == std::string::npos ? "kernel" : plain;
}

}  // namespace ksweep
