#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ksweep::interop {

struct LineContent;

/// The flags of a rocMLIR problem line: `-name value` or `-name=value`, in any order and letter
/// case. Every function throws on a mistake in the line.
class RocmlirFlags {
 public:
  struct Grammar {
    std::string_view operation;
    /// In lower case, but for one that only its case tells from another.
    std::span<const std::string_view> flags;
    std::string_view needs;  ///< Says which flags cannot be left out.
  };

  RocmlirFlags(std::string_view line, const Grammar& grammar);

  [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name); }
  /// The flag's one value, in lower case, or else all of `otherwise`.
  [[nodiscard]] std::vector<std::string> texts(const std::string& name,
                                               std::vector<std::string> otherwise) const;
  /// The flag's one value, or else false and true.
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

/// True for the 8-bit and 4-bit real types; throws on a name that is no type at all.
bool is_narrow_real(const std::string& type);

}  // namespace ksweep::interop
