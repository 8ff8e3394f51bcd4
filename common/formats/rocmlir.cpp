#include "common/formats/rocmlir.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr auto kGemmFlags = std::to_array<std::string_view>(
    {"t", "out_datatype", "transa", "transb", "transo", "g", "m", "n", "k", "perf_config"});
constexpr auto kTypes = std::to_array<std::string_view>({"f16", "bf16", "f32", "f64", "i8", "i32"});

/// `-name value` or `-name=value`, in any order and letter case.
class Flags {
 public:
  explicit Flags(std::string_view line) {
    const auto parts = words(line);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const std::string_view flag = parts[i].substr(0, parts[i].find('='));
      if (!flag.starts_with('-')) fail("expected a flag such as -m, not '{}'", printable(flag, 40));
      const std::string name = lower(flag.substr(flag.starts_with("--") ? 2 : 1));
      if (std::ranges::count(kGemmFlags, name) == 0)
        fail("unknown GEMM flag '{}'", printable(flag, 40));
      const bool attached = flag.size() < parts[i].size();
      if (!attached && ++i == parts.size()) fail("{} has no value", flag);
      const std::string value = lower(attached ? parts[i].substr(flag.size() + 1) : parts[i]);
      if (values_.try_emplace(name, value).first->second != value) fail("{} is given twice", flag);
    }
  }

  [[nodiscard]] std::vector<std::string> texts(const std::string& name,
                                               std::vector<std::string> otherwise) const {
    const auto found = values_.find(name);
    if (found == values_.end()) return otherwise;
    return {found->second};
  }

  [[nodiscard]] std::vector<bool> booleans(const std::string& name,
                                           std::vector<std::string> otherwise) const {
    std::vector<bool> result;
    for (const std::string& text : texts(lower(name), std::move(otherwise))) {
      const auto value = parse_boolean(text);
      if (!value) fail("-{} takes true or false, not '{}'", name, text);
      result.push_back(*value);
    }
    return result;
  }

  [[nodiscard]] std::int64_t size(const std::string& name) const {
    if (!values_.contains(name)) fail("-{} is missing; a GEMM line needs -g, -m, -n and -k", name);
    const auto value = parse_integer(values_.at(name));
    if (!value || *value < 1)
      fail("-{} takes a whole number from 1 up, not '{}'", name, values_.at(name));
    return *value;
  }

 private:
  std::map<std::string, std::string> values_;
};

/// True for the 8-bit and 4-bit real types; throws on a name that is no type at all.
bool is_narrow_real(const std::string& type) {
  if (std::ranges::count(kTypes, type) != 0) return false;
  for (const std::string_view prefix : {"fp8", "bf8", "f8", "f4"}) {
    if (type.starts_with(prefix)) return true;
  }
  fail("unknown type '{}'; there are f16, bf16, f32, f64, i8, i32", type);
}

ListedProblem gemm(const Flags& flags, const std::string& type, const std::string& out_type,
                   bool trans_a, bool trans_b) {
  // A transposed output is the product of the transposed operands in the other order.
  const bool swap = flags.booleans("transO", {"false"}).front();
  return {"gemm",
          {{"type", type},
           {"out_type", out_type},
           {"trans_a", swap ? !trans_b : trans_a},
           {"trans_b", swap ? !trans_a : trans_b},
           {"batch", flags.size("g")},
           {"m", flags.size(swap ? "n" : "m")},
           {"n", flags.size(swap ? "m" : "n")},
           {"k", flags.size("k")}}};
}

}  // namespace

bool is_rocmlir_line(std::string_view line) {
  const bool rule = line.find_first_not_of("-= ") == std::string_view::npos;
  return (line.starts_with('-') && !rule) ||
         (line.starts_with("conv") && line.find(" -") != std::string_view::npos);
}

LineContent read_rocmlir_line(std::string_view line) {
  const std::string lowered = lower(line);
  const auto has = [&](std::string_view flag) { return lowered.find(flag) != std::string::npos; };
  if (has("-gemmo")) return Unsupported{"an operation fused with a second GEMM"};
  if (line.starts_with("conv") || (has("-f ") && has("-y "))) return Unsupported{"convolution"};
  if (has("-seq_len_q")) return Unsupported{"attention"};
  if (has("-scaledgemm")) return Unsupported{"scaled GEMM"};

  const Flags flags(line);
  std::vector<ListedProblem> problems;
  for (const std::string& type : flags.texts("t", {"f32", "f16", "i8"})) {
    const std::string out_type = flags.texts("out_datatype", {type == "i8" ? "i32" : type}).front();
    if (is_narrow_real(type) || is_narrow_real(out_type))
      return Unsupported{"8-bit or 4-bit floating point"};
    if (type == "i32" || type.starts_with('i') != out_type.starts_with('i')) continue;
    for (const bool trans_a : flags.booleans("transA", {"false", "true"})) {
      for (const bool trans_b : flags.booleans("transB", {"false", "true"})) {
        problems.push_back(gemm(flags, type, out_type, trans_a, trans_b));
      }
    }
  }
  if (problems.empty()) return Unsupported{"i32 inputs, or integers mixed with floating point"};
  return problems;
}

}  // namespace ksweep
