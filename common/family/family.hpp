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

/// Among a family's sources, the names of the operation's files start with this.
inline constexpr std::string_view kOperationFolder = "<operation>/";
inline constexpr std::string_view kOperationFile = "<operation>/operation.toml";

/// The files that a family is made from. Families are sent to workers and stored in this form.
struct FamilyFiles {
  NamedText manifest;
  std::vector<NamedText> sources;    ///< The files that the manifest names.
  std::vector<NamedText> headers{};  ///< What the sources include; see `manifest/headers.hpp`.
  DataFiles data{};                  ///< Not part of messages or journal entries.

  [[nodiscard]] bool has_same_code(const FamilyFiles& other) const {
    return sources == other.sources && headers == other.headers;
  }
  static auto fields(auto& s) { return std::tie(s.manifest, s.sources, s.headers); }
};

struct CompilerFlag {
  std::string backend;  ///< Empty if the flag is for every back end.
  Template text;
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
  Expression offset{0};  ///< In elements.
};
struct ScalarArgumentSpec {
  Expression type, value;
};
struct TensorMapSpec {
  std::string name;
  std::size_t buffer = 0;
  std::vector<Expression> shape{}, strides{}, box{};
  Expression swizzle{0}, offset{0}, round_to_tf32{0};
  std::vector<Expression> lower_corner{}, upper_corner{}, steps{};  ///< Only in an im2col map.
};
struct StreamArgumentSpec {};
struct StructArgumentSpec {
  std::vector<std::variant<BufferArgumentSpec, ScalarArgumentSpec, StructArgumentSpec>> members{};
  Expression alignment{1};  ///< The least; its members may need more.
};
using ArgumentSpec = std::variant<BufferArgumentSpec, ScalarArgumentSpec, TensorMapSpec,
                                  StructArgumentSpec, StreamArgumentSpec>;

struct MacroSpec {
  std::string name;
  Expression value;
};

/// The `library` of a launch that is written in Python: a reference on NumPy arrays, a function
/// that enqueues work on the device, or a Triton kernel. Each is also the manifest's key.
inline constexpr std::string_view kPython = "python", kCallable = "callable", kTriton = "triton";

/// In place of a data file's id, this and a name stand for data that the run's caller gives.
inline constexpr std::string_view kGiven = "given:";
bool is_given(const Template& file);

struct LaunchSpec {
  std::string entry{};  ///< A plain name. It is empty if there is an `entry_expression`.
  /// C++ that names a kernel or a host function, and may differ between trials.
  std::optional<Template> entry_expression{};
  bool host_function = false;
  /// A vendor's library or a kind of Python, whose function `entry` stands in place of a kernel.
  std::string library{};
  std::size_t source = 0;
  std::vector<std::size_t> modules{};  ///< The sources that a Python file imports.
  Expression when{true}, timed{true}, cooperative{false};
  std::vector<Expression> grid{}, block{}, cluster{};
  Expression shared_bytes{0};
  std::vector<MacroSpec> macros{};  ///< For a Triton kernel, its keyword arguments.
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
  std::string init_element{};  ///< An expression over the element's index.
  /// The names of the sources that hold the ids of these files, or `kGiven` and a name.
  std::optional<Template> init_file{}, expected_file{};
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
  std::optional<Expression> flops, bytes;
  std::size_t constraints = 0;         ///< How many of the first constraints are in its own file.
  std::vector<LaunchSpec> references;  ///< None if files hold all the expected values.
  /// Whether the references are the implementation's own launches, with the default config.
  bool checks_against_default = false;
  std::vector<std::size_t> macros;  ///< The slots that reach the reference's source.
  std::vector<std::size_t> sizes;   ///< The slots that analyses set against the tuning parameters.
  std::vector<std::string> baselines;  ///< The vendors' implementations, which `tune` also times.
  /// Whether the run's caller judges each trial's results, and whether it scores the trial.
  bool asks_verdict = false, asks_score = false;
};

/// How an operation is computed: by launches of kernels or of a vendor's library, or by commands.
struct Implementation {
  std::vector<std::size_t> macros;       ///< The slots that become macros.
  std::vector<std::size_t> compiled_in;  ///< All the slots that its builds depend on.
  std::vector<CompilerFlag> flags;
  std::vector<std::string> include_dirs;
  bool uses_toolkit = false;  ///< nvcc or hipcc builds its sources.
  std::vector<LaunchSpec> launches;
  std::optional<Commands> commands;  ///< In place of the buffers and launches.
  /// A rough guess of a config's time, in any unit. It only guides the search.
  std::optional<Expression> estimate;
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

  /// What a pass was compared with: `reference`, `python`, `file`, `given`, `caller`, `default`,
  /// `command` or `nothing`. Several are joined by `+`.
  [[nodiscard]] std::string checked_against() const;
  /// Whether a source is the implementation's, and not one that it shares with others.
  [[nodiscard]] bool is_own(std::size_t source) const {
    return !files.sources[source].name.starts_with(kOperationFolder);
  }
  /// A flag such as fast math must not change the reference that all implementations share.
  [[nodiscard]] bool gets_flag(std::size_t source, const CompilerFlag& flag,
                               std::string_view backend) const {
    return is_own(source) && (flag.backend.empty() || flag.backend == backend);
  }
  /// The implementation's launches, the references, and the kernels that initialise buffers.
  [[nodiscard]] std::vector<const LaunchSpec*> all_launches() const;

  /// Throws on an unknown name.
  [[nodiscard]] std::size_t slot_of(std::string_view wanted) const;
  [[nodiscard]] std::string_view name_of(std::size_t slot) const;
  [[nodiscard]] std::size_t slot_count() const;
  /// The index in `parameters`; throws on an unknown name.
  [[nodiscard]] std::size_t parameter_index(std::string_view wanted) const;
  /// The indices of the parameters that `expression` depends on, in rising order.
  [[nodiscard]] std::vector<std::size_t> parameters_of(const Expression& expression) const;
  [[nodiscard]] std::vector<std::size_t> parameters_of(std::size_t slot) const;
  [[nodiscard]] bool depends_on_config(const Expression& expression) const;
  [[nodiscard]] bool depends_on_device(const Expression& expression) const;
};

}  // namespace ksweep
