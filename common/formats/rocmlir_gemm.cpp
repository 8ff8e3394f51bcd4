#include "common/formats/rocmlir_gemm.hpp"

#include <array>

#include "common/formats/rocmlir_flags.hpp"

namespace ksweep {
namespace {

constexpr auto kFlags = std::to_array<std::string_view>(
    {"t", "out_datatype", "transa", "transb", "transo", "g", "m", "n", "k", "perf_config"});
constexpr RocmlirFlags::Grammar kGrammar{"GEMM", kFlags, "a GEMM line needs -g, -m, -n and -k"};

ListedProblem gemm(const RocmlirFlags& flags, const std::string& type, const std::string& out_type,
                   bool trans_a, bool trans_b) {
  // A transposed output is the product of the transposed operands in the other order.
  const bool swap = flags.is_set("transO");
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

LineContent read_rocmlir_gemm(std::string_view line) {
  const RocmlirFlags flags(line, kGrammar);
  std::vector<ListedProblem> problems;
  for (const std::string& type : flags.texts("t", {"f32", "f16", "i8"})) {
    const std::string out_type = flags.texts("out_datatype", {type == "i8" ? "i32" : type}).front();
    if (is_narrow_real(type) || is_narrow_real(out_type))
      return Unsupported{"8-bit or 4-bit floating point"};
    if (type == "i32" || type.starts_with('i') != out_type.starts_with('i')) continue;
    for (const bool trans_a : flags.booleans("transA")) {
      for (const bool trans_b : flags.booleans("transB")) {
        problems.push_back(gemm(flags, type, out_type, trans_a, trans_b));
      }
    }
  }
  if (problems.empty()) return Unsupported{"i32 inputs, or integers mixed with floating point"};
  return problems;
}

}  // namespace ksweep
