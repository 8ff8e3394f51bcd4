#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "common/expr/expression.hpp"
#include "common/family/command_spec.hpp"

namespace ksweep {

struct NamedText {
  std::string name;
  std::string text;

  bool operator==(const NamedText&) const = default;
  static auto fields(auto& s) { return std::tie(s.name, s.text); }
};

/// The content of data files by their ids, which `data_files.hpp` explains. Copies share it.
using DataFiles = std::map<std::string, std::shared_ptr<const std::string>>;

/// The files that a family is made from. Families are sent to workers and stored in this form.
struct FamilyFiles {
  NamedText manifest;
  /// The files that the manifest names. A kernel's source has its headers written out in place.
  std::vector<NamedText> sources;
  DataFiles data{};  ///< Not part of messages or journal entries.

  static auto fields(auto& s) { return std::tie(s.manifest, s.sources); }
};

struct CompilerFlag {
  std::string backend;  ///< Empty if the flag is for every back end.
  std::string text;

  bool operator==(const CompilerFlag&) const = default;
};

/// Integers from `min` to `max`, both included.
struct RangeSpec {
  Expression min, max, step;
};

/// Values from outside the manifest: a tool's listing, or a file of instances.
struct ListedSpec {
  std::vector<Expression> inputs;  ///< The expressions that the values depend on.
  /// Returns a list of distinct values. It is unset where no tool may be run, as in a stored sweep.
  std::function<Value(Scope&)> values{};
  bool costly = false;  ///< Each new set of inputs starts a program.
};

/// A parameter's values: an expression that gives a list or one value, a range, or listed ones.
/// Each may depend on earlier parameters.
using Domain = std::variant<Expression, RangeSpec, ListedSpec>;
std::vector<Expression> expressions_of(const Domain& domain);

enum class ValueKind : unsigned char { any, boolean, integer, real, text };

struct Parameter {
  std::string name;
  Domain domain{};
  ValueKind kind = ValueKind::any;        ///< `any` if the values are computed.
  std::optional<Domain> shrink_domain{};  ///< Further values that shrinking a failure may try.
  /// Its values where none is chosen, the best first: in the default config, or for a problem
  /// parameter in the operation, if the manifest gives it other values.
  std::optional<Domain> default_domain{};

  /// Converts `value` to this parameter's kind. Throws if it is of another kind.
  [[nodiscard]] Value coerce(const Value& value) const;
  /// The same for a value typed on a command line.
  [[nodiscard]] Value parse(std::string_view text) const;
};

struct Derived {
  std::string name;
  Expression expression;
  std::vector<std::size_t> parameters;  ///< The parameters that it depends on, directly or not.
};

struct BufferArgumentSpec {
  std::size_t buffer;
};
struct ScalarArgumentSpec {
  Expression type, value;
};
struct TensorMapSpec {
  std::string name;
  std::size_t buffer = 0;
  std::vector<Expression> shape{}, strides{}, box{};
  Expression swizzle{0};
  std::vector<Expression> lower_corner{}, upper_corner{}, steps{};  ///< Only in an im2col map.
};
using ArgumentSpec = std::variant<BufferArgumentSpec, ScalarArgumentSpec, TensorMapSpec>;

struct LaunchSpec {
  std::string entry{};
  /// A vendor's library, whose function `entry` is called in place of a kernel.
  std::string library{};
  std::size_t source = 0;
  Expression when{true};
  std::vector<Expression> grid{}, block{};
  Expression shared_bytes{0};
  std::vector<ArgumentSpec> arguments{};
};

struct ToleranceSpec {
  std::optional<Expression> absolute, relative, reduction, accumulate, scale, precision;
};

struct BufferSpec {
  std::string name;
  Expression when{true};
  Expression type{}, role{};
  std::vector<Expression> shape{}, strides{};  ///< Without strides, the last index runs fastest.
  std::optional<Expression> init_min{}, init_max{};
  std::optional<LaunchSpec> init_kernel{};
  std::string init_element{};              ///< An expression over the element's index.
  std::optional<std::size_t> init_file{};  ///< The source that holds the file's id.
  std::string symbol{};
  ToleranceSpec tolerance{};
};

/// How `instances --tree` sorts a family's configs into files.
struct InstanceTree {
  Expression folder, file;
  std::vector<std::pair<std::size_t, Domain>> domains{};  ///< In place of the manifest's.
};

/// What is computed. All implementations of an operation get the same problems and inputs, and are
/// checked against the same reference.
struct Operation {
  std::string name;  ///< The family's own name, if its manifest defines the operation too.
  std::optional<Expression> flops;
  std::size_t constraints = 0;  ///< How many of the first constraints are in its own file.
  std::vector<LaunchSpec> references;
  std::vector<std::size_t> macros;  ///< The slots that reach the reference's source.
  std::vector<std::size_t> sizes;   ///< The slots that analyses set against the tuning parameters.
  std::vector<std::string> baselines;  ///< The vendors' implementations, which `tune` also times.
};

/// How an operation is computed: by launches of kernels or of a vendor's library, or by commands.
struct Implementation {
  std::vector<std::size_t> macros;  ///< The slots that reach the source, or a build command.
  std::vector<CompilerFlag> flags;
  std::vector<LaunchSpec> launches;
  std::optional<Commands> commands;  ///< In place of the buffers and launches.
};

/// An implementation with its operation. The expressions of both name slots: first the device
/// facts, then the parameters, then the derived values.
struct Family {
  std::string name;
  FamilyFiles files;
  Operation operation;
  Implementation implementation;
  std::vector<Parameter> parameters;  ///< The problem's, then the tuning parameters.
  std::size_t problem_size = 0;
  std::vector<Derived> derived;
  std::vector<Expression> constraints;
  std::vector<BufferSpec> buffers;  ///< The operation's, then the implementation's scratch.
  std::optional<InstanceTree> instance_tree;
  std::vector<Derived> metrics;

  /// Whether the family only describes imported results, and cannot run.
  [[nodiscard]] bool is_recorded() const {
    return !implementation.commands && implementation.launches.empty();
  }
  /// Whether a command lists the values of the last parameter.
  [[nodiscard]] bool lists_instances() const {
    return implementation.commands && !implementation.commands->list.steps.empty();
  }

  /// Throws on an unknown name.
  [[nodiscard]] std::size_t slot_of(std::string_view wanted) const;
  [[nodiscard]] std::string_view name_of(std::size_t slot) const;
  /// The index in `parameters`; throws on an unknown name.
  [[nodiscard]] std::size_t parameter_index(std::string_view wanted) const;
  /// The indices of the parameters that `expression` depends on, in rising order.
  [[nodiscard]] std::vector<std::size_t> parameters_of(const Expression& expression) const;
  [[nodiscard]] std::vector<std::size_t> parameters_of(std::size_t slot) const;
  [[nodiscard]] bool depends_on_config(const Expression& expression) const;
  [[nodiscard]] bool depends_on_device(const Expression& expression) const;
};

}  // namespace ksweep
