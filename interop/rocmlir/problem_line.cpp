#include "interop/rocmlir/problem_line.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include "interop/blas/blas_call.hpp"
#include "interop/problems/convolution.hpp"
#include "interop/problems/text_scan.hpp"

namespace ksweep::interop {
namespace {

// -m and -t are MIOpenDriver's mode and its switch for timing.
constexpr auto kConvFlags = std::to_array<std::string_view>(
    {"n", "c", "h", "w", "k", "y", "x", "p", "q", "u",           "v",
     "l", "j", "g", "F", "f", "i", "o", "m", "t", "perf_config", "supportssplitk"});
constexpr RocmlirFlags::Grammar kConvGrammar{
    "convolution", kConvFlags,
    "a convolution line needs -n, -c, -H, -W, -k, -y, -x, -p, -q, -u, -v, -l, -j and -g"};

bool is_direction(std::string_view text) { return text == "1" || text == "2" || text == "4"; }

Convolution shape_of(const RocmlirFlags& flags) {
  Convolution conv;
  conv.batch = flags.size("n");
  conv.groups = flags.size("g");
  conv.set_total_channels(flags.size("c"), flags.size("k"));
  const std::int64_t pad_h = flags.size("p", 0);
  const std::int64_t pad_w = flags.size("q", 0);
  conv.space = {{flags.size("h"), flags.size("y"), flags.size("u"), flags.size("l"), pad_h, pad_h},
                {flags.size("w"), flags.size("x"), flags.size("v"), flags.size("j"), pad_w, pad_w}};
  return conv;
}

/// If layouts are omitted, there is one convolution with all of those NHWC, and one with NCHW.
std::vector<Convolution> in_each_layout(Convolution conv, const RocmlirFlags& flags) {
  std::vector<Convolution> all;
  for (const std::string otherwise : {"NHWC", "NCHW"}) {
    conv.set_layout(Convolution::Tensor::input, flags.texts("i", {otherwise}).front());
    conv.set_layout(Convolution::Tensor::filter, flags.texts("f", {otherwise}).front());
    conv.set_layout(Convolution::Tensor::output, flags.texts("o", {otherwise}).front());
    all.push_back(conv);
    if (flags.has("i") && flags.has("f") && flags.has("o")) break;
  }
  return all;
}

unsigned directions_of(const RocmlirFlags& flags, const std::string& type) {
  if (!flags.has("F")) return type.ends_with('8') ? 1 : 7;
  const std::string text = flags.texts("F", {}).front();
  if (!is_direction(text)) fail("-F takes 1, 2 or 4, not '{}'", excerpt(text));
  return static_cast<unsigned>(flags.size("F"));
}

LineContent read_rocmlir_conv(std::string_view line) {
  const std::string_view first = words(line).front();
  const bool typed = is_conv_word(first);
  const std::vector<std::string> types =
      typed ? std::vector{conv_type_of(first)}
            : std::vector<std::string>{"f32", "f16", "bf16", "fp8", "i8"};
  const RocmlirFlags flags(line.substr(typed ? first.size() : 0), kConvGrammar);
  Convolution shape = shape_of(flags);
  const std::string mode = flags.texts("m", {"conv"}).front();
  if (mode != "conv" && mode != "trans") fail("-m takes conv or trans, not '{}'", excerpt(mode));
  shape.transposed = mode == "trans";
  LineContent content;
  for (const std::string& type : types) {
    shape.type = type;
    for (const Convolution& conv : in_each_layout(shape, flags))
      conv.add_to(content, directions_of(flags, type));
  }
  flags.skip_if_unknown(content);
  return content;
}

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

/// Whether this is an 8-bit or 4-bit floating-point type. Throws on an unknown type.
bool is_narrow_float(const std::string& type) {
  constexpr auto kTypes =
      std::to_array<std::string_view>({"f16", "bf16", "f32", "f64", "i8", "i32"});
  if (std::ranges::count(kTypes, type) != 0) return false;
  for (const std::string_view prefix : {"fp8", "bf8", "f8", "f4"}) {
    if (type.starts_with(prefix)) return true;
  }
  fail("unknown type '{}'; there are f16, bf16, f32, f64, i8, i32", type);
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

LineContent read_operation(std::string_view line) {
  const std::string lowered = lower(line);
  const auto has = [&](std::string_view flag) { return contains(lowered, flag); };
  if (has("-gemmo")) return Unsupported{"an operation fused with a second GEMM"};
  if (is_rocmlir_conv_line(line)) return read_rocmlir_conv(line);
  if (has("-seq_len_") || has("-head_dim_")) return read_rocmlir_attention(line);
  return read_rocmlir_gemm(line);
}

}  // namespace

bool is_bare_conv_line(std::string_view line) {
  const auto parts = words(line);
  if (parts.size() > 1 && is_conv_word(parts[0])) return parts[1].starts_with('-');
  return line.starts_with('-') && std::ranges::any_of(parts, [](std::string_view word) {
           const std::string_view flag = flag_of(word);
           return lower(flag) == "-y" || lower(flag) == "-x" || lower(flag) == "-f" ||
                  flag == "-H" || flag == "--in_h" || flag == "--fil_h";
         });
}

bool is_rocmlir_conv_line(std::string_view line) {
  if (!is_bare_conv_line(line)) return false;
  std::string spaced(line);
  std::ranges::replace(spaced, '=', ' ');
  const auto parts = words(spaced);
  std::string missing = "ncHWkyxpquvljg";
  std::set<std::string_view> seen;
  bool takes_all = true;
  for (std::size_t i = line.starts_with('-') ? 0 : 1; i + 1 < parts.size(); i += 2) {
    const std::string_view flag = parts[i];
    const std::string_view value = parts[i + 1];
    const bool layout = flag == "-f" || flag == "-I" || flag == "-O";
    if (layout && value.find_first_of("Gg01") != kNotFound) return true;
    if (flag == "-h" || lower(flag) == "-perf_config" || lower(flag) == "-supportssplitk" ||
        flag.ends_with("Fusions"))
      return true;
    const bool size = flag.size() == 2 && std::erase(missing, flag[1]) != 0;
    const bool known = size || layout || flag == "-t" || (flag == "-m" && value == "conv") ||
                       (flag == "-F" && is_direction(value));
    takes_all = takes_all && known && seen.insert(flag).second;
  }
  return takes_all && missing.empty();
}

bool is_rocmlir_line(std::string_view line) {
  // An application's own output may start with flags too.
  const auto names_size = [](std::string_view word) {
    const std::string flag = lower(flag_of(word));
    const std::string_view name = std::string_view(flag).substr(flag.starts_with("--") ? 1 : 0);
    return name == "-m" || name == "-n" || name == "-k" || name == "-gemmo" ||
           name.starts_with("-trans") || name.starts_with("-seq_len_") ||
           name.starts_with("-head_dim_");
  };
  const bool flags =
      line.size() > 1 && line[0] == '-' && std::isalpha(static_cast<unsigned char>(line[1])) != 0;
  return (flags && std::ranges::any_of(words(line), names_size)) || is_rocmlir_conv_line(line);
}

LineContent read_rocmlir_line(std::string_view line) {
  // The key of any operation may list what is fused with it, as in `-outputFusions=addf,maximumf`.
  std::vector<std::string> plain;
  bool fused = false;
  for (const std::string_view word : words(line)) {
    if (word.starts_with("-inputFusions=") || word.starts_with("-outputFusions=")) {
      fused = fused || !word.ends_with('=');
    } else {
      plain.emplace_back(word);
    }
  }
  LineContent content = read_operation(join(plain, " "));
  if (fused) content.skip_problems("fused operations (-inputFusions, -outputFusions)");
  return content;
}

}  // namespace ksweep::interop
