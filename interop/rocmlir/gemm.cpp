#include <array>

#include "interop/blas/blas_fields.hpp"
#include "interop/rocmlir/flags.hpp"
#include "interop/rocmlir/problem_line.hpp"

namespace ksweep::interop {
namespace {

constexpr auto kGemmFlags = std::to_array<std::string_view>(
    {"t", "out_datatype", "transa", "transb", "transo", "g", "m", "n", "k", "perf_config",
     "supportssplitk", "scaledgemm", "scale_a_dtype", "scale_b_dtype", "transscalea",
     "transscaleb"});
constexpr RocmlirFlags::Grammar kGemmGrammar{"GEMM", kGemmFlags,
                                             "a GEMM line needs -g, -m, -n and -k"};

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

/// Empty if the family can run the line in these types.
std::string why_untuned(const RocmlirFlags& flags, const std::string& type,
                        const std::string& out_type) {
  if (flags.is_set("scaledGemm") || flags.has("scale_a_dtype") || flags.has("scale_b_dtype"))
    return "scaled GEMM";
  if (is_narrow_float(type) || is_narrow_float(out_type)) return kNarrowFloats;
  if (type == "i32" || type.starts_with('i') != out_type.starts_with('i'))
    return "i32 inputs, or integers mixed with floating point";
  return {};
}

}  // namespace

LineContent read_rocmlir_gemm(std::string_view line) {
  const RocmlirFlags flags(line, kGemmGrammar);
  double flops = 2;
  for (const char* name : {"g", "m", "n", "k"}) flops *= static_cast<double>(flags.size(name));
  LineContent content;
  for (const std::string& type : flags.texts("t", {"f32", "f16", "i8"})) {
    const std::string out_type = flags.texts("out_datatype", {type == "i8" ? "i32" : type}).front();
    const std::string reason = why_untuned(flags, type, out_type);
    for (const bool trans_a : flags.booleans("transA")) {
      for (const bool trans_b : flags.booleans("transB")) {
        if (reason.empty()) {
          content.problems.push_back(gemm(flags, type, out_type, trans_a, trans_b));
        } else {
          content.skip({reason, 1, flops});
        }
      }
    }
  }
  flags.skip_if_unknown(content);
  return content;
}

}  // namespace ksweep::interop
