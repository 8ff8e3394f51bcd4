#pragma once

#include <optional>
#include <vector>

#include "common/family/family.hpp"
#include "common/manifest/toml_item.hpp"
#include "common/sweep/run_options.hpp"

namespace ksweep {

/// Values for some of a family's parameters, by index. The others range over their domains.
using PartialPoint = std::vector<std::optional<Value>>;

/// The names of the input that holds the merged problem lists of `run`, and of `tune`.
inline constexpr const char* kListedProblems = "--listed";
inline constexpr const char* kTunedProblems = "--tuned";

/// Earlier results of one problem on one device model, from which a search starts.
struct Prior {
  std::optional<Point> problem;  ///< Nothing if its parameters are not those of the sweep.
  std::string model;
  std::vector<std::pair<Point, double>> scores{};  ///< By config; NaN for a failure.
};

/// A family, the part of its space to visit, and how to run it.
struct Sweep {
  Family family;
  std::vector<Domain> domains;  ///< For each parameter.
  std::vector<bool>
      /// For each parameter, whether the sweep replaces the manifest's domain. Such a domain also
      /// filters listed problems.
      narrowed;
  std::vector<Expression> constraints;  ///< The family's, then the sweep's own.
  std::vector<PartialPoint> problems;   ///< One entry that pins nothing if no list was given.
  std::vector<double> calls;            ///< For each listed problem.
  /// The family is a vendor's. Each problem pins the algorithm with which its search starts, and
  /// the trials propose the others.
  bool baseline = false;
  RunOptions options;
  /// What the result file stores of the sweep: its file, the lists of instances, and the options
  /// that shape the space, under names such as `--set`.
  std::vector<NamedText> inputs;
  std::vector<std::string> warnings;
  std::vector<Prior> priors{};
};

/// How much of a family a command needs: only its space, or a kernel that can run.
enum class RequiredPart : unsigned char { space, kernel };

/// Narrows the sweep to the `[problem]`, `[tune]` and `constraints` of a sweep file.
void read_space(const TomlItem& root, Sweep& sweep);
void apply_option(Sweep& sweep, const RunOption& option, const std::string& value);
/// Applies the command line's options, by their names in `run_options()`. The lists that
/// `--problems` names are not read.
void apply_options(Sweep& sweep, const std::vector<NamedText>& given);
/// The NAME of `NAME=V1,V2`.
std::string_view parameter_in(std::string_view assignment);
/// Throws on a family of imported results.
void require_kernel(const Family& family);

/// The family's whole space, with default options.
Sweep whole_sweep(Family family);

/// The domains and constraints of a stored run, from its `Sweep::inputs`. Of its options, only
/// `problems` is restored, and the lists are not read.
Sweep restore_sweep(const FamilyFiles& files, const std::vector<NamedText>& inputs);

/// The problem of a partial point that has a value for every problem parameter.
Point problem_of(const Family& family, const PartialPoint& pinned);

}  // namespace ksweep
