#pragma once

#include "common/manifest/family_sources.hpp"

namespace ksweep {

/// Reads the launches of a manifest, with their arguments. The family must know its buffers' names.
class LaunchReader {
 public:
  LaunchReader(const TomlItem& root, const Family& family, FamilySources& sources)
      : root_(&root), family_(&family), sources_(&sources) {}

  /// Later launches may pass these. The family must know its buffers' shapes.
  void read_tensor_maps();
  LaunchSpec launch(const TomlItem& item);
  /// `kind` is the key that names the function, such as `kTriton`.
  LaunchSpec python_launch(const TomlItem& item, std::string_view kind);

 private:
  void read_entry(const TomlItem& entry, LaunchSpec& spec) const;
  void add_imports(const TomlItem& item, std::size_t source, std::vector<std::size_t>& modules);
  [[nodiscard]] ArgumentSpec argument(const TomlItem& item, bool of_host_function) const;
  [[nodiscard]] StructArgumentSpec struct_argument(const TomlItem& item) const;
  [[nodiscard]] TensorMapSpec tensor_map(const TomlItem& item) const;
  void read_windows(const TomlItem& item, TensorMapSpec& spec) const;

  const TomlItem* root_;
  const Family* family_;
  FamilySources* sources_;
  std::vector<TensorMapSpec> maps_;
};

/// The name of an element type, or an expression that gives one.
Expression read_type(const TomlItem& item, const Family& family);

}  // namespace ksweep
