#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/family/family.hpp"

namespace ksweep::cli {

struct Option {
  std::string name;      ///< `output,o` adds a short form.
  std::string argument;  ///< Empty for a switch.
  std::string help;
  bool repeats = false;
};

/// The parsed command line of a subcommand.
struct Arguments {
  std::string command, whole_command;
  std::vector<std::string> operands;
  std::vector<std::string> application;  ///< The words after `--`, for a command that runs one.
  std::vector<NamedText> options;        ///< In the order given; a switch has the text `true`.

  [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const { return value(name).has_value(); }
  /// Every value of an option that may be repeated.
  [[nodiscard]] std::vector<std::string> values(std::string_view name) const;
  /// The options that have one of these names, or none of them.
  [[nodiscard]] std::vector<NamedText> only(const std::set<std::string_view>& names) const;
  [[nodiscard]] std::vector<NamedText> except(const std::set<std::string_view>& names) const;
  /// These two give `otherwise` if the option is absent, and throw on a value outside the bounds.
  [[nodiscard]] double real(std::string_view name, double otherwise, double least,
                            double most) const;
  [[nodiscard]] std::size_t count(std::string_view name, std::size_t otherwise,
                                  std::int64_t least) const;
  /// The value of `-o`. Throws if there is none.
  [[nodiscard]] std::string output() const;
};

/// The option of `run` that has this name.
Option run_option(std::string_view name);

/// Throws an Error on an unknown option or a missing value. `--help` is always known.
Arguments parse_arguments(const std::vector<std::string>& words,
                          const std::vector<Option>& options);
std::string describe_options(const std::vector<Option>& options);

}  // namespace ksweep::cli
