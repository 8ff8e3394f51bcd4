#pragma once

#include <map>
#include <span>

#include "interop/problems/problem_list.hpp"

namespace ksweep::interop {

/// Whether this is a line of one of rocMLIR's problem lists, for any operation.
bool is_rocmlir_line(std::string_view line);

/// As in rocMLIR, a line that omits a type or a transpose stands for a problem for each value.
LineContent read_rocmlir_line(std::string_view line);

/// Whether the line has a convolution's flags, alone or after a word such as `convfp16`.
bool is_bare_conv_line(std::string_view line);
/// Whether it is such a line, and rocMLIR's rather than MIOpenDriver's. That is so if rocMLIR would
/// accept its flags, or if it has a flag or a layout that only rocMLIR knows.
bool is_rocmlir_conv_line(std::string_view line);

/// The flags of a rocMLIR problem line: `-name value` or `-name=value`, in any order and letter
/// case. Every function throws on a mistake in the line.
class RocmlirFlags {
 public:
  struct Grammar {
    std::string_view operation;
    /// In lower case, except for one that differs from another only in case.
    std::span<const std::string_view> flags;
    std::string_view needs;  ///< The message that lists the required flags.
  };

  RocmlirFlags(std::string_view line, const Grammar& grammar);

  [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name); }
  /// The flag's value in lower case or, if it is omitted, all of `otherwise`.
  [[nodiscard]] std::vector<std::string> texts(const std::string& name,
                                               std::vector<std::string> otherwise) const;
  /// The flag's value or, if it is omitted, both false and true.
  [[nodiscard]] std::vector<bool> booleans(const std::string& name) const;
  /// False if the flag is left out.
  [[nodiscard]] bool is_set(const std::string& name) const;

  [[nodiscard]] std::int64_t size(const std::string& name, std::int64_t least = 1) const;
  [[nodiscard]] std::int64_t size_or_one(const std::string& name) const;

  /// Leaves the line's problems untuned if it has a flag that the grammar lacks.
  void skip_if_unknown(LineContent& content) const;

 private:
  std::map<std::string, std::string> values_;
  std::string_view operation_, needs_;
  std::string unknown_;
};

}  // namespace ksweep::interop
