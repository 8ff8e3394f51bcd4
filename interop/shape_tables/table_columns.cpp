#include "interop/shape_tables/shape_table.hpp"

#include <algorithm>
#include <unordered_map>

#include "common/support/regex.hpp"
#include "interop/blas/blas_call.hpp"
#include "interop/problems/text_scan.hpp"

namespace ksweep::interop {
namespace {

/// Each entry is a field followed by its normalised headings. If two columns fit one field, the
/// heading that is listed first wins, so `batch_count` beats `b`, and `dtype` beats `type`.
constexpr auto kGemmColumns = std::to_array<std::string_view>({
    "call_count calls callcount ncalls numcalls counts count",
    "iters iters",
    "m m sizem dimm",
    "n n sizen dimn",
    "k k sizek dimk",
    "batch_count batchcount batch batches batchsize g b",
    "transa transa transposea atrans atransposed transposeda ta at opa",
    "transb transb transposeb btrans btransposed transposedb tb bt opb",
    "layout trans transab transpose transposes layout",
    "order order",
    "a_order alayout layouta aorder ordera amajor",
    "b_order blayout layoutb border orderb bmajor",
    "d_order dlayout layoutd dorder orderd clayout layoutc corder orderc cmajor",
    "lda lda",
    "ldb ldb",
    "ldc ldc",
    "ldd ldd",
    "stride_a stridea",
    "stride_b strideb",
    "stride_c stridec",
    "stride_d strided",
    "alpha alpha",
    "beta beta",
    "type dtype datatype precision inputtype inputdtype intype indtype type",
    "a_type atype adtype typea dtypea",
    "b_type btype bdtype typeb dtypeb",
    "c_type ctype cdtype typec dtypec",
    "d_type outtype outputtype outdtype outputdtype outdatatype",
    "compute_type computetype acctype accdtype accum accumtype",
    "scale_type scaletype",
    "math_mode mathmode",
    "bias_vector biasvector bias hasbias usebias withbias",
    "bias_type biastype biasdtype",
    "bias_stride biasstride",
    "activation_type activationtype activation act",
    "scalea scalinga scalea",
    "scaleb scalingb scaleb",
    "fast_accumulation fastaccumulation fastaccum usefastaccum",
    "grouped_gemm groupedgemm",
    "gemm_kind gemmkind",
    "op_class opclass",
});

/// CUTLASS's profiler describes each operand in a column of its own, as in `f16:row`.
constexpr auto kOperandColumns = std::to_array<std::string_view>({"a", "b", "c", "d"});

// A table may come from any tool, so only the words in a heading tell an option from a label.
constexpr std::string_view kOptionWords =
    "scale amax swizzl shuffl quant epilog tf32 fp8 spars conj residual dtype precision "
    "relu gelu silu accumulate transpos transc transd major fused fusion expert clamp clip gamma";
constexpr std::string_view kOtherFamiliesOptionWords =
    "stride pad dilat group layout trans bias activation head mask causal window alibi softcap "
    "dropout";
/// These override the two lists above. CUTLASS's `swizzle_size` only orders a kernel's blocks.
constexpr std::string_view kMeasurementWords = "time flop speed latency error swizzlesize overhead";
/// A column that says `true` is a switch, unless it reports a check or describes a kernel.
constexpr std::string_view kOutcomeWords =
    "pass valid correct verif check success support best tuned fastest persistent splitk streamk";

/// Labels, measurements and a kernel's settings. Short words count only where they stand alone.
constexpr std::string_view kHarmlessHeadings =
    R"(name|label|layer|model|module|network|workload|problem|shape|note|comment|remark|descr|)"
    R"(source|categor|phase|index|idx|device|gpu|arch|vendor|provider|backend|library|libtype|)"
    R"(version|status|disposition|kernel|solution|algo|config|tile|block|warp|wave|stage|cluster|)"
    R"(raster|workspace|rotating|occupancy|duration|elapsed|perf|throughput|bandwidth|byte|)"
    R"(intensity|efficiency|utili|percent|share|median|average|cycles|iters|warmup|baseline|)"
    R"(blas|triton|torch|memory|%|/s|)"
    R"((\A|[^a-z])([mnu]?s|µs|sec|id|no|nr|row|tag|case|test|run|step|rank|seed|date|host|file|)"
    R"(gfx|cu|sm|cc|cta|inst|pdl|bw|[kmgt]i?b(ps)?|tops|avg|mean|min|max|std|stddev|pct|total|)"
    R"(ratio|err|errratio|diff|[ar]tol)([^a-z]|\z))";
constexpr std::string_view kOperationHeadings =
    R"(\A(op|operation|operator|func|function|routine|api|kind|type)(name|kind|type)?\z)";
constexpr std::string_view kOtherOperations =
    R"(syrk|herk|syr2k|her2k|symm|hemm|tr[sm][mv]|ge[am]v|geam|gemmt\b|dgmm|spmm|spgemm|rank_?2?k|)"
    R"(conv|grouped|sparse|scaled|[tx]f32|fp8|\A[ntc]{1,2}\z)";

struct Meaning {
  std::string_view field;
  std::size_t rank = 0;  ///< The heading's position in its list. The lowest wins.
};

Meaning meaning_of(std::string_view family, std::string_view heading) {
  static const auto gemm_fields = [] {
    std::unordered_map<std::string_view, Meaning> fields;
    for (const std::string_view column : kGemmColumns) {
      const auto names = words(column);
      for (std::size_t i = 1; i < names.size(); ++i) fields[names[i]] = {names[0], i};
    }
    return fields;
  }();
  const std::string key = normalised_heading(heading);
  const auto known = gemm_fields.find(key);
  const Meaning meaning = known == gemm_fields.end() ? Meaning{} : known->second;
  if (family == "gemm") return heading == "d_type" ? Meaning{"d_type"} : meaning;  // Not dtype.
  if (meaning.field == kCallsColumn || meaning.field == "type") return meaning;
  const Family& named = *listed_family(family);
  for (const Parameter& parameter : std::span(named.parameters).first(named.problem_size)) {
    if (normalised_heading(parameter.name) == key) return {parameter.name};
  }
  return {};
}

bool has_one_of(std::string_view list, std::string_view heading) {
  const std::string key = normalised_heading(heading);
  return std::ranges::any_of(words(list),
                             [&](std::string_view word) { return contains(key, word); });
}

bool names_option(std::string_view family, std::string_view heading) {
  if (has_one_of(kMeasurementWords, heading) || heading.ends_with("_us") ||
      heading.ends_with("_ms"))
    return false;
  return may_change_result(heading) || has_one_of(kOptionWords, heading) ||
         (family != "gemm" && has_one_of(kOtherFamiliesOptionWords, heading));
}

bool is_harmless(std::string_view heading) {
  static const Regex harmless{std::string(kHarmlessHeadings)};
  // The bench programs print their own settings too.
  if (!may_change_result(heading) && !effect_of(heading, "1")) return true;
  return heading.empty() || heading == "#" || has_one_of(kMeasurementWords, heading) ||
         has_one_of(kOutcomeWords, heading) || harmless.find(heading).has_value();
}

}  // namespace

bool TableColumn::may_change_call(std::string_view cell) const {
  static const Regex other_operation{std::string(kOtherOperations)};
  static const Regex fraction(R"(\A\d*[.,]\d*[1-9]\d*(e[-+]?\d+)?\z)");
  if (may_be_switch && (cell == "true" || cell == "yes")) return true;
  if (may_name_operation) return other_operation.find(cell).has_value();
  if (!is_unknown || is_off(cell) || cell == "default") return false;
  // One group, or a batch of one, is the plain call. A fraction is a measurement.
  const bool is_count = heading == "bs" || heading.ends_with("groups");
  return !(is_count && cell == "1") && !fraction.find(cell);
}

std::vector<TableColumn> table_columns(std::string_view family, std::vector<std::string> headings) {
  static const Regex operation{std::string(kOperationHeadings)};
  const bool has_operands = family == "gemm" && std::ranges::count(headings, "a") > 0 &&
                            std::ranges::count(headings, "b") > 0;
  std::vector<Meaning> meanings;
  meanings.reserve(headings.size());
  for (const std::string& heading : headings) {
    const auto* const operand = std::ranges::find(kOperandColumns, heading);
    const bool is_operand = has_operands && operand != kOperandColumns.end();
    meanings.push_back(is_operand ? Meaning{*operand} : meaning_of(family, heading));
  }
  std::vector<TableColumn> columns;
  for (const Meaning& meaning : meanings) {
    TableColumn& column = columns.emplace_back(TableColumn{std::move(headings[columns.size()])});
    const auto goes_before = [&](const Meaning& other) {
      return other.field == meaning.field &&
             (other.rank < meaning.rank || (other.rank == meaning.rank && &other < &meaning));
    };
    if (std::ranges::none_of(meanings, goes_before)) column.field = meaning.field;
    column.is_option = meaning.field.empty() && names_option(family, column.heading);
    column.may_be_switch = meaning.field.empty() && !column.heading.empty() &&
                           !has_one_of(kOutcomeWords, column.heading);
    column.may_name_operation =
        column.field.empty() && operation.find(normalised_heading(column.heading)).has_value();
    column.is_unknown = meaning.field.empty() && !column.is_option && !is_harmless(column.heading);
  }
  return columns;
}

std::string normalised_heading(std::string_view heading) {
  std::string text(heading.substr(0, heading.find_first_of("([")));
  std::erase_if(text, [](char c) { return c == '_' || c == ' ' || c == '-'; });
  return text;
}

}  // namespace ksweep::interop
