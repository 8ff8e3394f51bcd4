#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/model/family.hpp"

namespace ksweep::cli {

struct Option {
  std::string name;      ///< `output,o` adds a short form.
  std::string argument;  ///< Empty for a switch.
  std::string help;
  bool repeats = false;
};

/// A subcommand's command line, parsed.
struct Arguments {
  std::string whole_command;
  std::vector<std::string> operands;
  std::vector<NamedText> options;  ///< In the order given; a switch has the text `true`.

  [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const { return value(name).has_value(); }
};

/// Throws an Error on an unknown option or a missing value. `--help` is always known.
Arguments parse_arguments(const std::vector<std::string>& words,
                          const std::vector<Option>& options);
std::string describe_options(const std::vector<Option>& options);

}  // namespace ksweep::cli
