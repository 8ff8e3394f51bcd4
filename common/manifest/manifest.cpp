#include "common/manifest/manifest.hpp"

#include <algorithm>
#include <array>

#include "common/manifest/build_manifest.hpp"
#include "common/manifest/command_manifest.hpp"
#include "common/manifest/domain.hpp"
#include "common/manifest/kernel_manifest.hpp"
#include "common/manifest/operation_file.hpp"
#include "common/protocol/measured.hpp"
#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kMaxNames = 256;
constexpr auto kReservedNames = std::to_array<std::string_view>(
    {"id", "status", "time_us", "tflops", "rank",  "and", "or",   "not", "in",
     "if", "else",   "for",     "True",   "False", "f16", "bf16", "f32", "f64",
     "i8", "i16",    "i32",     "i64",    "u8",    "u16", "u32",  "u64"});

class ManifestReader {
 public:
  /// `from` is a `Locate` for files on disk, or stored `FamilyFiles`.
  ManifestReader(const NamedText& manifest, const auto& from)
      : root_(parse_toml(manifest)), sources_(family_, from) {
    family_.files.manifest = manifest;
  }

  Family read() {
    const bool runs_commands = root_.find("command") != nullptr;
    const bool recorded = root_.find("recorded_by") != nullptr;
    check_keys(runs_commands, recorded);
    if (runs_commands) read_files();
    for (const TomlItem& folder : root_.list_at("include_dirs")) {
      sources_.require_folder(folder);
      family_.implementation.include_dirs.push_back(folder.text());
    }
    if (const TomlItem* main = root_.find("source")) sources_.add(*main, SourceKind::code);
    if (const TomlItem* operation = root_.find("operation")) {
      sources_.add(*operation, std::string(kOperationFile), SourceKind::text);
      root_ = whole_manifest(family_.files);
    }
    read_name();
    read_parameters();
    for (const std::string_view key : {"operation.constraints", "constraints"}) {
      family_.operation.constraints = family_.constraints.size();
      for (const TomlItem& item : root_.list_at(key))
        family_.constraints.push_back(item.expression(family_));
    }
    if (const TomlItem* flops = root_.find("flops"))
      family_.operation.flops = flops->expression(family_);
    family_.operation.bytes = root_.expression_at(family_, "bytes");
    family_.implementation.estimate = root_.expression_at(family_, "estimate");
    read_instance_tree();
    read_metrics();
    for (const TomlItem& item : root_.list_at("baselines"))
      family_.operation.baselines.push_back(item.text());
    std::erase(family_.operation.baselines, family_.name);
    if (runs_commands) {
      read_commands(root_.at("command"), family_);
    } else if (!recorded) {
      read_kernels(root_, family_, sources_);
    }
    if (!runs_commands) read_build_keys(root_, family_);
    return std::move(family_);
  }

 private:
  void check_keys(bool runs_commands, bool recorded) const {
    if (recorded) {
      root_.allow_only({"name", "description", "recorded_by", "flops", "bytes", "constraints",
                        "problem", "tune", "default", "derived", "metrics", "sizes"});
    } else if (runs_commands) {
      root_.allow_only({"name", "description", "operation", "parameters", "files", "flops", "bytes",
                        "constraints", "problem", "tune", "default", "shrink", "derived", "metrics",
                        "sizes", "instance_tree", "command", "estimate"});
    } else {
      root_.allow_only({"name",      "description", "operation",     "source",     "include_dirs",
                        "options",   "flops",       "constraints",   "specialize", "baselines",
                        "problem",   "tune",        "default",       "shrink",     "derived",
                        "metrics",   "sizes",       "instance_tree", "buffers",    "launch",
                        "reference", "command",     "tensor_maps",   "bytes",      "macros",
                        "compiler",  "ask_caller",  "estimate"});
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
      sources_.add(item, SourceKind::text);
    }
  }

  void read_metrics() {
    for (const TomlItem& item : root_.list_at("sizes"))
      family_.operation.sizes.push_back(item.located([&] { return family_.slot_of(item.text()); }));
    for (const TomlItem& item : root_.entries_at("metrics")) {
      check_new_name(item);
      const Expression expression = item.scalar().is_text()
                                        ? measured_expression(family_, item.text(), item.origin)
                                        : item.expression(family_);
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

  void check_new_name(const TomlItem& item) const {
    if (!is_identifier(item.name))
      item.reject(fmt::format("'{}' is not a C identifier", item.name));
    if (std::ranges::count(kReservedNames, item.name) != 0) {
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

  TomlItem root_;
  Family family_;
  FamilySources sources_;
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

}  // namespace

Locate locate_beside(const NamedText& manifest) {
  const TomlItem root = parse_toml(manifest);
  return [root, folder = Path(manifest.name).parent_path()](const std::string& name) -> Path {
    const auto [start, path] = split_name(name);
    if (start == kBuiltinFolder) return builtin_headers() / path;
    if (start.empty()) return folder / path;
    if (root.find("operation") == nullptr) return {};
    const Path operation = find_operation(root.at("operation").text(), folder);
    return name == kOperationFile ? operation : operation.parent_path() / path;
  };
}

Family load_family(const Path& manifest) {
  const NamedText text{manifest.string(), read_text(manifest)};
  Family family = ManifestReader(text, locate_beside(text)).read();
  // Results and libraries know an operation by its name, so a changed copy needs another.
  if (const auto own = operation_file(family.files);
      own && is_impostor(*own, family.operation.name))
    fail("{}: '{}' is the name of a built-in operation; give this one another", own->string(),
         family.operation.name);
  return family;
}

Family parse_family(const FamilyFiles& files) {
  return ManifestReader(files.manifest, files).read();
}

std::string as_family_name(std::string_view name) {
  std::string plain(name.substr(0, 100));
  std::ranges::replace_if(
      plain, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '.'; }, '_');
  return plain.find_first_not_of("-.") == std::string::npos ? "kernel" : plain;
}

}  // namespace ksweep
