#include <array>

#include "common/support/error.hpp"
#include "interop/blas/blas_fields.hpp"
#include "interop/problems/native_problem_line.hpp"
#include "interop/rocmlir/flags.hpp"
#include "interop/rocmlir/problem_line.hpp"

namespace ksweep::interop {
namespace {

constexpr auto kAttentionFlags = std::to_array<std::string_view>({
    // clang-format off
    "t", "transq", "transk", "transv", "transo", "causal", "return_lse", "split_kv", "g",
    "seq_len_q", "seq_len_k", "num_heads_q", "num_heads_kv", "head_dim_qk", "head_dim_v",
    "with-attn-scale", "with-attn-bias", "transbias", "perf_config", "supportssplitk",
    // clang-format on
});
constexpr RocmlirFlags::Grammar kAttentionGrammar{
    "attention", kAttentionFlags,
    "an attention line needs -g, -seq_len_q, -seq_len_k, -head_dim_qk and -head_dim_v"};

struct Transposes {
  bool q, k, v, o;
};

std::vector<Transposes> transposes(const RocmlirFlags& flags) {
  std::vector<Transposes> all;
  for (const bool q : flags.booleans("transQ")) {
    for (const bool k : flags.booleans("transK")) {
      for (const bool v : flags.booleans("transV")) {
        for (const bool o : flags.booleans("transO")) all.push_back({q, k, v, o});
      }
    }
  }
  return all;
}

/// A line cannot ask for a KV cache, so the sweep decides `kv_cache`.
ListedProblem attention(const RocmlirFlags& flags, const std::string& type, Transposes transposed) {
  const std::int64_t heads_q = flags.size_or_one("num_heads_q");
  const std::int64_t heads_kv = flags.size_or_one("num_heads_kv");
  if (heads_q % heads_kv != 0)
    fail("-num_heads_q {} is not a multiple of -num_heads_kv {}", heads_q, heads_kv);
  return {"attention",
          {{"type", type},
           {"batch", flags.size("g")},
           {"heads_q", heads_q},
           {"heads_kv", heads_kv},
           {"seq_len_q", flags.size("seq_len_q")},
           {"seq_len_k", flags.size("seq_len_k")},
           {"head_dim_qk", flags.size("head_dim_qk")},
           {"head_dim_v", flags.size("head_dim_v")},
           {"trans_q", transposed.q},
           {"trans_k", transposed.k},
           {"trans_v", transposed.v},
           {"trans_o", transposed.o},
           {"with_scale", flags.is_set("with-attn-scale")},
           {"with_bias", flags.is_set("with-attn-bias")},
           {"causal", flags.is_set("causal")},
           {"return_lse", flags.is_set("return_lse")},
           {"split_kv", flags.size_or_one("split_kv")}}};
}

}  // namespace

LineContent read_rocmlir_attention(std::string_view line) {
  const RocmlirFlags flags(line, kAttentionGrammar);
  LineContent content;
  for (const std::string& type : flags.texts("t", {"i8", "f32", "f16", "bf16"})) {
    const std::string reason = flags.is_set("transBias")        ? "attention with a transposed bias"
                               : is_narrow_float(type)          ? kNarrowFloats
                               : type == "f64" || type == "i32" ? "attention in f64 or i32"
                                                                : "";
    for (const Transposes transposed : transposes(flags)) {
      ListedProblem problem = attention(flags, type, transposed);
      if (reason.empty()) {
        content.problems.push_back(std::move(problem));
      } else {
        content.skip({reason, 1, flops_of(problem)});
      }
    }
  }
  flags.skip_if_unknown(content);
  return content;
}

}  // namespace ksweep::interop
