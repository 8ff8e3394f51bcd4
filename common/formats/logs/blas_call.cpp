#include "common/formats/logs/blas_call.hpp"

#include <algorithm>
#include <array>

#include "common/formats/logs/own_lines.hpp"
#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr std::int64_t kLargestSize = std::int64_t{1} << 40U;

struct Spellings {
  std::string_view name;
  std::string_view others;  ///< Each between spaces.
};

constexpr auto kTypes = std::to_array<Spellings>({
    {"f16", " f16_r h half fp16 float16 r_16f "},
    {"bf16", " bf16_r b bfloat16 bfp16 r_16bf "},
    {"f32", " f32_r s float single fp32 float32 r_32f tf32 xf32_r "},
    {"f64", " f64_r d double fp64 float64 r_64f "},
    {"i8", " i8_r int8 r_8i "},
    {"i32", " i32_r i_r32 int32 int r_32i "},
});

constexpr auto kExtras = std::to_array<Spellings>({
    {"gradient", "a gradient in the epilogue"},
    {"use_e", "a second output in the epilogue"},
    {"scalealpha_vector", "a vector of alphas"},
    {"grouped_gemm", "a grouped GEMM"},
});

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::variant<std::string, Unsupported> type_of(std::string_view spelling) {
  for (const std::string_view prefix : {"torch.", "cuda_", "hip_"}) {
    if (spelling.starts_with(prefix)) spelling.remove_prefix(prefix.size());
  }
  for (const Spellings& type : kTypes) {
    if (spelling == type.name || contains(type.others, fmt::format(" {} ", spelling)))
      return std::string(type.name);
  }
  if (spelling == "c" || spelling == "z" || spelling.ends_with("_c") ||
      spelling.starts_with("c_") || contains(spelling, "complex"))
    return Unsupported{"complex numbers"};
  for (const std::string_view narrow :
       {"f8", "fp8", "8f", "float8", "f6_", "6f_", "f4", "fp4", "4f_", "float4"}) {
    if (contains(spelling, narrow)) return Unsupported{"8-bit or 4-bit floating point"};
  }
  if (spelling.starts_with('u') || spelling.starts_with("r_8u"))
    return Unsupported{"unsigned integers"};
  fail("unknown type '{}'", printable(spelling, 40));
}

}  // namespace

/// A matrix in memory. Its lines are the columns or the rows, whichever are contiguous.
struct BlasCall::Operand {
  bool trans;
  std::int64_t pitch, packed_pitch, stride, packed_stride;
};

void BlasCall::set(std::string_view field, std::string_view value) {
  if (!value.empty()) fields_.emplace_back(field, value);
}

std::string_view BlasCall::text(std::string_view field, std::string_view otherwise) const {
  for (std::size_t i = fields_.size(); i-- > 0;) {
    if (fields_[i].first == field) return fields_[i].second;
  }
  return otherwise;
}

std::optional<Unsupported> BlasCall::set_function(std::string_view function) {
  if (function.starts_with("rocblas_")) function.remove_prefix(std::string_view("rocblas_").size());
  const std::size_t gemm = function.find("gemm");
  const std::string_view kind = gemm > 1 ? "" : function.substr(gemm + 4);
  if (function != "matmul" && (gemm > 1 || (!kind.empty() && !kind.starts_with('_'))))
    return Unsupported{fmt::format("{}, which is no GEMM", printable(function, 40))};
  if (gemm == 1) set("type", function.substr(0, 1));
  if (contains(kind, "_ex3")) return Unsupported{"8-bit or 4-bit floating point"};
  if (kind.starts_with("_batched"))
    notes.emplace_back("a batch of pointers is tuned as a packed, strided batch");
  return std::nullopt;
}

std::int64_t BlasCall::size(std::string_view field, std::int64_t otherwise) const {
  if (!has(field) && otherwise < 0) fail("{} is missing", field);
  if (!has(field)) return otherwise;
  // Spreadsheets and pandas write 64 as 64.0.
  const Value value = parse_real(text(field)).value_or(-1);
  if (!value.is_whole() || value.integer() < 0 || value.integer() > kLargestSize ||
      contains(text(field), ".000"))
    fail("{} must be a whole number from 0 to 2^40, without separators, not '{}'", field,
         printable(text(field), 40));
  return value.integer();
}

bool BlasCall::is_on(std::string_view field) const {
  const std::string_view value = text(field, "0");
  const auto on = value == "yes" || value == "no" ? value == "yes" : parse_boolean(value);
  if (!on) fail("{} must be true or false, not '{}'", field, printable(value, 40));
  return *on;
}

bool BlasCall::transposed(std::string_view field) const {
  const std::string_view value = text(field, "n");
  if (value == "n" || value == "op_n") return false;
  return value == "t" || value == "c" || value == "op_t" || value == "op_c" || is_on(field);
}

/// Speed depends on a scalar only if it is 0 or 1. As in rocBLAS's profile log, 2 stands for any
/// value but those and -1, such as one that lay on the device.
double BlasCall::scalar_class(std::string_view field, double otherwise) const {
  if (!has(field)) return otherwise;
  std::string digits(text(field));
  std::ranges::replace(digits, ',', '.');
  const std::optional<double> value = parse_real(digits);
  if (!value && digits != "?" && !contains(digits, "nan") && !contains(digits, "inf") &&
      !digits.starts_with("0x"))
    fail("{} must be a number, not '{}'", field, printable(digits, 40));
  return value == 0 || value == 1 || value == -1 ? *value + 0.0 : 2;
}

BlasCall::Operand BlasCall::operand(char letter, bool trans, std::int64_t rows,
                                    std::int64_t columns) const {
  const bool lines_are_columns = column_major != trans;
  const std::int64_t length = lines_are_columns ? rows : columns;
  const std::string pitch_field = fmt::format("ld{}", letter);
  const std::int64_t given = size(pitch_field, length);
  if (given < length && !raises_leading_dimensions) {
    fail("{} is {}, but a {} of that {} matrix has {} elements", pitch_field, given,
         column_major ? "column" : "row", column_major ? "column-major" : "row-major", length);
  }
  const std::int64_t pitch = std::max(given, length);
  const std::int64_t lines = lines_are_columns ? columns : rows;
  if (pitch > kLargestSize / lines) fail("a matrix has over 2^40 elements");
  return {trans, pitch, length, size(fmt::format("stride_{}", letter), pitch * lines),
          pitch * lines};
}

std::optional<Unsupported> BlasCall::add_types(ListedProblem& problem, LineContent& content) const {
  const std::string_view general = text("type", text("a_type", "f32"));
  std::vector<std::string> types;
  for (const std::string_view spelling :
       {text("a_type", general), text("b_type", general), text("d_type", text("c_type", general)),
        text("c_type", text("d_type", general))}) {
    auto type = type_of(spelling);
    if (const auto* unsupported = std::get_if<Unsupported>(&type)) return *unsupported;
    types.push_back(std::get<std::string>(std::move(type)));
  }
  const std::string& in = types[0];
  const bool out_given = has("c_type") || has("d_type");
  const std::string out = in == "i8" && !out_given ? "i32" : types[2];
  if (in != types[1]) return Unsupported{"operands of two different types"};
  if (in == "i32" || in.starts_with('i') != out.starts_with('i'))
    return Unsupported{"i32 inputs, or integers mixed with floating point"};
  if (types[2] != types[3]) content.notes.emplace_back("C is tuned with the type of D");
  if (contains(text("compute_type"), "xf32") || contains(text("compute_type"), "tf32") ||
      general == "tf32")
    content.notes.emplace_back("TF32 is tuned as true f32");
  const bool assumed = !has("type") && !has("a_type");
  if (assumed)
    content.notes.emplace_back("no type is given, so it is f32 unless --set type=... names one");
  problem.values.push_back({"type", in, assumed});
  if (!assumed || out_given) problem.values.push_back({"out_type", out});
  return std::nullopt;
}

/// A column-major product is the row-major product of the same memory in the other order. Values
/// that are the family's defaults are left out, so that equal problems read alike in all formats.
void BlasCall::add_shape(ListedProblem& problem, LineContent& content) const {
  std::int64_t m = size("m", -1);
  std::int64_t n = size("n", -1);
  const std::int64_t k = size("k", -1);
  const std::int64_t batch = size("batch_count", 1);
  Operand a = operand('a', transposed("transa"), m, k);
  Operand b = operand('b', transposed("transb"), k, n);
  Operand c = operand(has("ldd") ? 'd' : 'c', false, m, n);
  if (has("ldd") && !has("stride_d")) c.stride = size("stride_c", c.stride);
  if (c.stride == 0) c.stride = c.packed_stride;
  const double beta = scalar_class("beta", 0);
  if (beta != 0 && operand('c', false, m, n).pitch != c.pitch && has("ldc"))
    content.notes.emplace_back("C is tuned with the leading dimension of D");
  if (column_major) {
    std::swap(a, b);
    std::swap(m, n);
  }
  auto& values = problem.values;
  values.insert(
      values.end(),
      {{"trans_a", a.trans}, {"trans_b", b.trans}, {"batch", batch}, {"m", m}, {"n", n}, {"k", k}});
  const std::array operands{std::pair('a', a), std::pair('b', b), std::pair('c', c)};
  for (const auto& [letter, matrix] : operands) {
    if (matrix.pitch != matrix.packed_pitch)
      values.push_back({fmt::format("ld{}", letter), matrix.pitch});
  }
  for (const auto& [letter, matrix] : operands) {
    if (batch > 1 && matrix.stride != matrix.packed_stride)
      values.push_back({fmt::format("stride_{}", letter), matrix.stride});
  }
  if (const double alpha = scalar_class("alpha", 1); alpha != 1) values.push_back({"alpha", alpha});
  if (beta != 0) values.push_back({"beta", beta});
}

std::optional<Unsupported> BlasCall::add_epilogue(ListedProblem& problem) const {
  for (const Spellings& extra : kExtras) {
    if (is_on(extra.name)) return Unsupported{std::string(extra.others)};
  }
  if (is_on("bias_vector")) {
    problem.values.push_back({"bias", true});
    const auto type =
        has("bias_type") && text("bias_type") != "default" ? type_of(text("bias_type")) : "";
    if (const auto* unsupported = std::get_if<Unsupported>(&type)) return *unsupported;
    const auto& name = std::get<std::string>(type);
    const NamedValue* out = find_named(problem.values, "out_type");
    if (out != nullptr && out->value.text().starts_with('i'))
      return Unsupported{"a bias on integers"};
    if (!name.empty() && (out == nullptr || out->value != name))
      problem.values.push_back({"bias_type", name});
  }
  const std::string activation = printable(text("activation_type", "none"), 40);
  if (activation == "none") return std::nullopt;
  if ((activation != "relu" && activation != "gelu") || problem.values.front().value == "i8")
    return Unsupported{"the epilogue " + activation};
  problem.values.push_back({"activation", activation});
  return std::nullopt;
}

LineContent BlasCall::content() const {
  LineContent content;
  ListedProblem problem{"gemm", {}};
  if (auto unsupported = add_types(problem, content)) return *unsupported;
  if (std::min({size("m", -1), size("n", -1), size("k", -1), size("batch_count", 1)}) == 0)
    return Unsupported{"a product with a size of 0"};
  add_shape(problem, content);
  if (auto unsupported = add_epilogue(problem)) return *unsupported;
  if (has("call_count")) problem.count = read_calls(text("call_count"));
  content.notes.insert(content.notes.end(), notes.begin(), notes.end());
  content.problems.push_back(std::move(problem));
  return content;
}

}  // namespace ksweep
