#include "interop/rocmlir/tables.hpp"

#include <algorithm>
#include <array>

#include "common/support/parse.hpp"
#include "common/support/text.hpp"

namespace ksweep::interop::rocmlir {
namespace {

using enum Column::Age;

constexpr auto kGemm = std::to_array<Column>({
    {"DataType", "type", "t", ""},
    {"OutDataType", "out_type", "out_datatype", "-"},
    {"TransA", "trans_a", "transA", "false"},
    {"TransB", "trans_b", "transB", "false"},
    {"TransO", "trans_o", "transO", "false", later, "False"},
    {"G", "batch", "g", ""},
    {"M", "m", "m", ""},
    {"K", "k", "k", ""},
    {"N", "n", "n", ""},
    {"ScaledGemm", "scaled", "scaledGemm", "false", later, "False"},
    {"ScaleADtype", "scale_a_type", "scale_a_dtype", "-", later, "'-'"},
    {"ScaleBDtype", "scale_b_type", "scale_b_dtype", "-", later, "'-'"},
    {"TransScaleA", "trans_scale_a", "transScaleA", "false", later, "False"},
    {"TransScaleB", "trans_scale_b", "transScaleB", "false", later, "False"},
});

constexpr auto kConv = std::to_array<Column>({
    {"Direction", "direction", "F", "", oldest,
     "'fwd' if forward else 'bwd' if for_data else 'wrw'"},
    {"DataType", "type", "", ""},
    {"FilterLayout", "filter_layout", "f", ""},
    {"InputLayout", "in_layout", "I", ""},
    {"OutputLayout", "out_layout", "O", ""},
    {"N", "batch", "n", ""},
    {"C", "channels", "c", "", oldest, "groups * c"},
    {"H", "in_h", "H", ""},
    {"W", "in_w", "W", ""},
    {"K", "filters", "k", "", oldest, "groups * k"},
    {"Y", "filter_h", "y", ""},
    {"X", "filter_w", "x", ""},
    {"DilationH", "dilation_h", "l", ""},
    {"DilationW", "dilation_w", "j", ""},
    {"StrideH", "stride_h", "u", ""},
    {"StrideW", "stride_w", "v", ""},
    {"PaddingH", "pad_h", "p", "", oldest, "pad_left_h"},
    {"PaddingW", "pad_w", "q", "", oldest, "pad_left_w"},
    {"G", "groups", "g", "1", rare},
});

constexpr auto kAttention = std::to_array<Column>({
    {"DataType", "type", "t", ""},
    {"TransQ", "trans_q", "transQ", "false"},
    {"TransK", "trans_k", "transK", "false"},
    {"TransV", "trans_v", "transV", "false"},
    {"TransO", "trans_o", "transO", "false"},
    {"Causal", "causal", "causal", "false"},
    {"ReturnLSE", "return_lse", "return_lse", "false"},
    {"SplitKV", "split_kv", "split_kv", "1"},
    {"SlidingWindowLookBack", "look_back", "sliding_window_look_back", "-1", rare, "-1"},
    {"WithAttnScale", "with_scale", "with-attn-scale", "false"},
    {"WithAttnBias", "with_bias", "with-attn-bias", "false"},
    {"TransBias", "trans_bias", "transBias", "false", later, "False"},
    {"G", "batch", "g", ""},
    {"SeqLenQ", "seq_len_q", "seq_len_q", ""},
    {"SeqLenK", "seq_len_k", "seq_len_k", ""},
    {"NumHeadsQ", "heads_q", "num_heads_q", "1"},
    {"NumHeadsKV", "heads_kv", "num_heads_kv", "1"},
    {"HeadDimQK", "head_dim_qk", "head_dim_qk", ""},
    {"HeadDimV", "head_dim_v", "head_dim_v", ""},
});

// Each manifest derives the product's M, N and K, its tiles, and the bytes that it must move.
constexpr auto kOperations = std::to_array<Operation>({
    {"conv", "Direction", kConv, 2,
     "spatial_dims == 2 and pad_left_h == pad_right_h and pad_left_w == pad_right_w", R"json({
      "flops": "2.0 * pixels * filters * depth", "sizes": ["M", "N", "K"], "derived": {
      "out_h": "(in_h + 2 * pad_h - (filter_h - 1) * dilation_h - 1) // stride_h + 1",
      "out_w": "(in_w + 2 * pad_w - (filter_w - 1) * dilation_w - 1) // stride_w + 1",
      "pixels": "batch * out_h * out_w", "depth": "channels // groups * filter_h * filter_w",
      "M": "(channels if direction == 'bwd' else filters) // groups",
      "N": "pixels if direction == 'fwd' else batch * in_h * in_w if direction == 'bwd' else depth",
      "K": "depth if direction == 'fwd' else pixels if direction == 'wrw' else filters // groups * filter_h * filter_w",
      "tiles": "groups * ceil_div(M, mPerBlock) * ceil_div(N, nPerBlock)",
      "bytes": "width * (batch * channels * in_h * in_w + filters * depth) + (4 if width == 1 else width) * filters * pixels"}})json"},
    {"attention", "TransQ", kAttention, 1, "not kv_cache", R"json({
      "flops": "2.0 * batch * max(heads_q, heads_kv) * seq_len_q * seq_len_k * (head_dim_qk + head_dim_v)",
      "sizes": ["seq_len_q", "seq_len_k", "head_dim_qk"], "derived": {
      "M": "seq_len_k", "N": "seq_len_q", "K": "head_dim_qk",
      "tiles": "batch * heads_q * split_kv * ceil_div(N, nPerBlock)",
      "bytes": "batch * ((heads_q * seq_len_q + heads_kv * seq_len_k) * (head_dim_qk * width + head_dim_v * max(width, 2)) + (with_scale + with_bias) * heads_q * seq_len_q * seq_len_k * max(width, 2))"}})json"},
    {"gemm", "TransA", kGemm, 2,
     "type != 'tf32' and alpha == 1 and beta == 0 and not bias and activation == 'none' and "
     "[lda, ldb, ldc] == [a_columns, b_columns, n] and "
     "(batch == 1 or [stride_a, stride_b, stride_c] == [m * k, k * n, m * n])",
     R"json({
      "flops": "2.0 * batch * m * n * k", "sizes": ["m", "n", "k"], "derived": {
      "M": "m", "N": "n", "K": "k",
      "tiles": "batch * ceil_div(m, mPerBlock) * ceil_div(n, nPerBlock)",
      "bytes": "batch * (width * k * (m + n) + m * n * (4 if '32' in out_type else 2 if '16' in out_type else 1))"}})json"},
});

// As in rocMLIR's script, the field after mPerWave counts as nPerWave on every chip.
constexpr std::string_view kShared = R"json({"derived": {
    "blocks": "tiles * splitKFactor",
    "waves": "blocks * (blockSize // device.wave_size if blockSize > 0 else mPerBlock * nPerBlock // (mPerWave * (nPerWave if nPerWave > 0 else mnPerXdl)))",
    "slots": "device.compute_units * 4",
    "countable": "mPerBlock > 0 and slots > 0"},
  "metrics": {
    "arithmetic_intensity": "1.0 * M * N * K / (1.0 * M * N + M * K + N * K)",
    "occupancy": "waves / slots if countable else 'unknown'",
    "work_imbalance": "waves % slots / slots if countable else 'unknown'",
    "block_occupancy": "blocks / device.compute_units if countable else 'unknown'",
    "idle_share": "-waves % slots / slots if countable else 'unknown'"}})json";

/// The fields of one version of a perfConfig.
struct Layout {
  std::string_view prefix;
  std::string_view fields;  ///< `X` is mnPerXdl on MFMA chips, and nPerWave on others.
};

constexpr std::string_view kFields =
    "blockSize mPerBlock mPerBlockG1 nPerBlock kPerBlock kpackPerBlock mPerThread nPerThread "
    "mPerWave nPerWave "
    "mnPerXdl kpack splitKFactor scheduleVersion outputSwizzle wavesPerEU gridGroupSize "
    "forceUnroll threadCopyMore";

constexpr auto kLayouts = std::to_array<Layout>({
    {"", "mPerBlock nPerBlock kpackPerBlock mPerWave X kpack forceUnroll threadCopyMore"},
    {"v2:",
     "mPerBlock nPerBlock kpackPerBlock mPerWave X kpack splitKFactor forceUnroll threadCopyMore"},
    {"v3:",
     "mPerBlock nPerBlock kpackPerBlock mPerWave X kpack splitKFactor scheduleVersion "
     "outputSwizzle forceUnroll threadCopyMore"},
    {"v4:",
     "mPerBlock nPerBlock kpackPerBlock mPerWave nPerWave mnPerXdl kpack splitKFactor "
     "scheduleVersion outputSwizzle forceUnroll threadCopyMore"},
    {"v4:",
     "mPerBlock nPerBlock kpackPerBlock mPerWave nPerWave mnPerXdl kpack splitKFactor "
     "scheduleVersion outputSwizzle wavesPerEU gridGroupSize forceUnroll threadCopyMore"},
    {"", "blockSize mPerBlock nPerBlock kPerBlock mPerThread nPerThread"},
    {"v2:", "blockSize mPerBlock nPerBlock kPerBlock mPerThread nPerThread splitKFactor"},
    {"v3:",
     "blockSize mPerBlock nPerBlock kPerBlock mPerThread nPerThread splitKFactor scheduleVersion "
     "outputSwizzle"},
    {"attn:v1:", "mPerBlock mPerBlockG1 nPerBlock kpackPerBlock mPerWave X kpack forceUnroll"},
    {"attn:v2:",
     "mPerBlock mPerBlockG1 nPerBlock kpackPerBlock mPerWave X kpack splitKFactor scheduleVersion "
     "outputSwizzle forceUnroll"},
    {"attn:v3:",
     "mPerBlock mPerBlockG1 nPerBlock kpackPerBlock mPerWave nPerWave mnPerXdl kpack splitKFactor "
     "scheduleVersion outputSwizzle wavesPerEU forceUnroll"},
});

struct Spelling {
  std::string_view name, in_line, in_column;
};

/// Layouts are translated letter by letter, and the other values as whole words.
constexpr auto kLetters = std::to_array<Spelling>({{"filter_layout", "NCHWG", "kcyxg"},
                                                   {"in_layout", "NCHWG", "nchwg"},
                                                   {"out_layout", "NCHWG", "nkhwg"}});
constexpr auto kWords = std::to_array<Spelling>({{"direction", "1", "fwd"},
                                                 {"direction", "2", "bwd"},
                                                 {"direction", "4", "wrw"},
                                                 {"operation", "conv", "f32"},
                                                 {"operation", "convfp16", "f16"},
                                                 {"operation", "convbfp16", "bf16"},
                                                 {"operation", "convint8", "i8"},
                                                 {"operation", "convfp8", "fp8"},
                                                 {"operation", "convfp8_fp8", "fp8_fp8"},
                                                 {"operation", "convfp8_bf8", "fp8_bf8"},
                                                 {"operation", "convbf8_fp8", "bf8_fp8"},
                                                 {"operation", "convbf8_bf8", "bf8_bf8"}});

std::string translate(std::string_view name, std::string_view text,
                      std::string_view Spelling::* from, std::string_view Spelling::* to) {
  for (const Spelling& word : kWords) {
    if (word.name == name && word.*from == text) return std::string(word.*to);
  }
  std::string result(text);
  if (const Spelling* letters = find_named(kLetters, name)) {
    for (char& c : result) {
      if (const std::size_t at = (letters->*from).find(c); at != std::string_view::npos)
        c = (letters->*to)[at];
    }
  }
  return result;
}

}  // namespace

std::span<const Operation> operations() { return kOperations; }

Json manifest_of(const Operation& operation) {
  Json manifest;
  manifest["derived"]["width"] =
      "4 if '32' in type else 2 if '16' in type else 0.5 if 'f4' in type else 1";
  manifest.merge_patch(Json::parse(operation.manifest));
  manifest.merge_patch(Json::parse(kShared));
  manifest["metrics"]["flops_per_byte"] = manifest["flops"].get<std::string>() + " / bytes";
  return manifest;
}

Json parse_perf_config(const std::string& text, std::string_view chip, bool& known) {
  Json config = Json::object();
  for (const std::string_view field : words(kFields)) config[std::string(field)] = -1;
  config["perfConfig"] = text;
  const std::size_t start = text.rfind(':') + 1;
  const auto values = split(std::string_view(text).substr(start), ',');
  const std::string prefix = text.starts_with("v1:") ? "" : text.substr(0, start);
  const auto* layout = std::ranges::find_if(kLayouts, [&](const Layout& each) {
    return each.prefix == prefix && words(each.fields).size() == values.size();
  });
  known = layout != kLayouts.end() && std::ranges::all_of(values, [](std::string_view value) {
            return parse_integer(trim(value)).has_value();
          });
  if (!known) return config;
  config.update({{"splitKFactor", 1}, {"scheduleVersion", 1}, {"outputSwizzle", 2}});
  const auto fields = words(layout->fields);
  const std::string_view x = chip.starts_with("gfx9") ? "mnPerXdl" : "nPerWave";
  for (std::size_t i = 0; i < fields.size(); ++i)
    config[std::string(fields[i] == "X" ? x : fields[i])] =
        parse_integer(trim(values[i])).value_or(-1);
  return config;
}

std::string column_text(std::string_view name, std::string_view in_line) {
  return translate(name, in_line, &Spelling::in_line, &Spelling::in_column);
}

std::string line_text(std::string_view name, std::string_view in_column) {
  return translate(name, in_column, &Spelling::in_column, &Spelling::in_line);
}

}  // namespace ksweep::interop::rocmlir
