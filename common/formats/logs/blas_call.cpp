#include "common/formats/logs/blas_call.hpp"

#include <algorithm>

#include "common/support/error.hpp"
#include "common/support/hash.hpp"
#include "common/support/id_index.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

using F = BlasField;

constexpr std::string_view kNarrow = "8-bit or 4-bit floating point";

/// In the order of the fields. Each gives the name, and then its other spellings.
constexpr auto kFieldNames = std::to_array<std::string_view>({
    // clang-format off
    "function f rocblas_function", "transa transposea", "transb transposeb",
    "m sizem", "n sizen", "k sizek", "alpha", "lda", "stride_a bsa", "ldb", "stride_b bsb", "beta",
    "ldc", "stride_c bsc", "ldd", "stride_d", "batch_count batch",
    "type r precision", "a_type", "b_type", "c_type", "d_type", "compute_type",
    "bias_vector", "bias_type", "activation_type", "gradient", "use_e", "scalealpha_vector",
    "grouped_gemm", "scalea", "scaleb", "api_method", "yaml", "order", "iters i", "call_count",
    // clang-format on
});
static_assert(kFieldNames.size() == static_cast<std::size_t>(F::unused));

constexpr auto kTypeNames = std::to_array<std::string_view>({
    "f16 f16_r h half fp16 float16 r_16f",
    "bf16 bf16_r b bfloat16 bfp16 r_16bf",
    "f32 f32_r s float single fp32 float32 r_32f tf32 xf32_r",
    "f64 f64_r d double fp64 float64 r_64f",
    "i8 i8_r int8 r_8i",
    "i32 i32_r i_r32 int32 int r_32i",
});

constexpr auto kExtras = std::to_array<std::pair<F, std::string_view>>({
    {F::gradient, "a gradient in the epilogue"},
    {F::use_e, "a second output in the epilogue"},
    {F::alpha_vector, "a vector of alphas"},
    {F::grouped_gemm, "a grouped GEMM"},
});

class Spellings {
 public:
  explicit Spellings(std::span<const std::string_view> rows) {
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (const std::string_view spelling : words(rows[row])) {
        if (index_.insert(hash_bytes(spelling)).second) rows_.push_back(row);
      }
    }
  }

  [[nodiscard]] std::optional<std::size_t> row_of(std::string_view spelling) const {
    const auto number = index_.find(hash_bytes(spelling));
    return number ? std::optional(rows_[*number]) : std::nullopt;
  }

 private:
  IdIndex index_;
  std::vector<std::size_t> rows_;
};

std::string_view first_word(std::string_view text) { return text.substr(0, text.find(' ')); }

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

}  // namespace

BlasField blas_field(std::string_view name) {
  static const Spellings spellings(kFieldNames);
  return static_cast<F>(spellings.row_of(name).value_or(kFieldNames.size()));
}

std::string_view name_of(BlasField field) {
  return first_word(kFieldNames.at(static_cast<std::size_t>(field)));
}

std::variant<std::string_view, Unsupported> type_named(std::string_view lowered) {
  static const Spellings spellings(kTypeNames);
  for (const std::string_view prefix : {"torch.", "cuda_", "hip_"}) take_prefix(lowered, prefix);
  if (const auto row = spellings.row_of(lowered)) return first_word(kTypeNames.at(*row));
  if (lowered == "c" || lowered == "z" || lowered.ends_with("_c") || lowered.starts_with("c_") ||
      contains(lowered, "complex"))
    return Unsupported{"complex numbers"};
  for (const std::string_view narrow :
       {"f8", "fp8", "8f", "float8", "f6_", "6f_", "f4", "fp4", "4f_", "float4"}) {
    if (contains(lowered, narrow)) return Unsupported{std::string(kNarrow)};
  }
  if (lowered.starts_with("uint") || lowered.starts_with("u8") || lowered.starts_with("u32") ||
      lowered == "r_8u")
    return Unsupported{"unsigned integers"};
  fail("unknown type '{}'", printable(lowered, 40));
}

std::int64_t read_whole(std::string_view name, std::string_view text, std::int64_t most) {
  std::optional<std::int64_t> number = parse_integer(text);
  const std::size_t point = text.find('.');
  if (!number && (point == std::string_view::npos || text.size() - point != 4)) {
    const Value real = parse_real(text).value_or(-1);
    if (real.is_whole()) number = real.integer();
  }
  if (!number || *number < 0 || *number > most) {
    fail("{} must be a whole number from 0 to {}, without separators, not '{}'", name, most,
         printable(text, 40));
  }
  return *number;
}

std::uint64_t read_calls(std::string_view text) {
  return static_cast<std::uint64_t>(read_whole("the count of calls", text, std::int64_t{1} << 53U));
}

/// A matrix in memory. Its lines are the columns or the rows, whichever are contiguous.
struct BlasCall::Operand {
  bool trans, raised;
  std::int64_t lines, length, pitch, stride;

  [[nodiscard]] std::int64_t packed_stride() const { return pitch * lines; }
  /// The matrices of a batch may follow one another, or share the gaps between their lines.
  [[nodiscard]] bool overlaps(std::int64_t batch) const {
    const bool follow = stride >= pitch * (lines - 1) + length;
    return !follow && (stride < length || batch - 1 > (pitch - length) / stride);
  }
};

std::optional<Unsupported> BlasCall::set_function(std::string_view function) {
  take_prefix(function, "rocblas_");
  const bool typed = function.find("gemm") == 1;
  std::string_view rest = function.substr(typed ? 1 : 0);
  const bool product = take_prefix(rest, "gemm") || take_prefix(rest, "matmul");
  const bool pointers = take_prefix(rest, "_batched");
  take_prefix(rest, "_strided_batched");
  if (product && rest == "_ex3") return Unsupported{std::string(kNarrow)};
  take_prefix(rest, "_ex");
  take_prefix(rest, "_64");
  if (!product || !rest.empty())
    return Unsupported{fmt::format("another operation, {}", printable(function, 40))};
  if (typed) set(F::type, function.substr(0, 1));
  if (pointers) notes.emplace_back("a batch of pointers is tuned as a packed, strided batch");
  return std::nullopt;
}

std::int64_t BlasCall::size(F field, std::int64_t otherwise) const {
  const std::int64_t plain = has(field) ? parse_integer(text(field)).value_or(-1) : otherwise;
  if (plain >= 0 && plain <= kLargestSize) return plain;
  if (has(field)) return read_whole(name_of(field), text(field), kLargestSize);
  fail("{} is missing", name_of(field));
}

bool BlasCall::is_on(F field) const {
  if (!has(field)) return false;
  const std::string_view value = text(field);
  const auto on = value == "yes" || value == "no" ? value == "yes" : parse_boolean(value);
  if (!on) fail("{} must be true or false, not '{}'", name_of(field), printable(value, 40));
  return *on;
}

bool BlasCall::transposed(F field) const {
  const std::string_view value = text(field, "n");
  if (value == "n" || value == "no") return false;
  if (value == "t" || value == "c" || value == "yes") return true;
  const auto on = parse_boolean(value);
  if (!on) fail("{} must be N, T, true or false, not '{}'", name_of(field), printable(value, 40));
  return *on;
}

/// Speed depends on a scalar only if it is 0 or 1. As in rocBLAS's profile log, 2 stands for any
/// value but those and -1, such as one that lay on the device.
double BlasCall::scalar_class(F field, double otherwise) const {
  if (!has(field)) return otherwise;
  if (text(field) == "0" || text(field) == "1") return text(field) == "1" ? 1 : 0;
  std::string digits(text(field));
  std::ranges::replace(digits, ',', '.');
  const std::optional<double> value = parse_real(digits);
  if (!value && digits != "?" && !contains(digits, "nan") && !contains(digits, "inf") &&
      !digits.starts_with("0x"))
    fail("{} must be a number, not '{}'", name_of(field), printable(digits, 40));
  return value == 0 || value == 1 || value == -1 ? *value + 0.0 : 2;
}

BlasCall::Operand BlasCall::operand(F pitch_field, bool trans, std::int64_t rows,
                                    std::int64_t columns) const {
  const bool lines_are_columns = column_major != trans;
  const std::int64_t length = lines_are_columns ? rows : columns;
  const std::int64_t lines = lines_are_columns ? columns : rows;
  const std::int64_t given = size(pitch_field, length);
  if (given < length && !raises_leading_dimensions) {
    fail("{} is {}, but the {} matrix needs {} or more", name_of(pitch_field), given,
         column_major ? "column-major" : "row-major", length);
  }
  const std::int64_t pitch = std::max(given, length);
  if (pitch > kLargestSize / lines) fail("a matrix has over 2^40 elements");
  const auto stride_field = static_cast<F>(static_cast<int>(pitch_field) + 1);
  const bool raised = given < length && lines > 1;
  return {trans, raised, lines, length, pitch, size(stride_field, pitch * lines)};
}

std::optional<Unsupported> BlasCall::add_types(ListedProblem& problem, LineContent& content) const {
  const std::string_view general = text(F::type, text(F::a_type, "f32"));
  std::array<std::string_view, 4> types;
  const std::array spellings{text(F::a_type, general), text(F::b_type, general),
                             text(F::d_type, text(F::c_type, general)),
                             text(F::c_type, text(F::d_type, general))};
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (i > 0 && spellings.at(i) == spellings.at(i - 1)) {
      types.at(i) = types.at(i - 1);
      continue;
    }
    const auto named = type_named(spellings.at(i));
    if (const auto* unsupported = std::get_if<Unsupported>(&named)) return *unsupported;
    types.at(i) = std::get<std::string_view>(named);
  }
  const std::string_view in = types[0];
  const bool out_given = has(F::c_type) || has(F::d_type);
  const std::string_view out = in == "i8" && !out_given ? "i32" : types[2];
  if (in != types[1]) return Unsupported{"operands of two different types"};
  if (in == "i32" || in.starts_with('i') != out.starts_with('i'))
    return Unsupported{"i32 inputs, or integers mixed with floating point"};
  if (types[2] != types[3]) content.notes.emplace_back("C is tuned with the type of D");
  const std::string_view compute = text(F::compute_type, general);
  if (in == "f32" && compute != "f32_r" &&
      (contains(compute, "xf32") || contains(compute, "tf32") || contains(compute, "fast") ||
       contains(compute, "f16")))
    content.notes.emplace_back("f32 at a lower precision, such as TF32, is tuned as true f32");
  const bool assumed = !has(F::type) && !has(F::a_type);
  if (assumed)
    content.notes.emplace_back("no type is given, so it is f32 unless --set type=... names one");
  problem.values.push_back({"type", std::string(in), assumed});
  if (!assumed || out_given) problem.values.push_back({"out_type", std::string(out)});
  return std::nullopt;
}

/// A column-major product is the row-major product of the same memory in the other order. Values
/// that are the family's defaults are left out, so that equal problems read alike in all formats.
void BlasCall::add_shape(ListedProblem& problem, LineContent& content) const {
  std::int64_t m = size(F::m, -1);
  std::int64_t n = size(F::n, -1);
  const std::int64_t k = size(F::k, -1);
  const std::int64_t batch = size(F::batch_count, 1);
  Operand a = operand(F::lda, transposed(F::transa), m, k);
  Operand b = operand(F::ldb, transposed(F::transb), k, n);
  Operand c = operand(has(F::ldd) ? F::ldd : F::ldc, false, m, n);
  if (has(F::ldd) && !has(F::stride_d)) c.stride = size(F::stride_c, c.stride);
  if (a.raised || b.raised || c.raised)
    content.notes.emplace_back("a leading dimension that is too small is raised to the least one");
  if (batch > 1 && c.overlaps(batch)) {
    c.stride = c.packed_stride();
    content.notes.emplace_back("outputs that would overlap are tuned as a packed batch");
  }
  const double beta = scalar_class(F::beta, 0);
  if (beta != 0 && has(F::ldc) && operand(F::ldc, false, m, n).pitch != c.pitch)
    content.notes.emplace_back("C is tuned with the leading dimension of D");
  if (column_major) {
    std::swap(a, b);
    std::swap(m, n);
  }
  const auto add = [&](const char* name, Value value, bool wanted = true) {
    if (wanted) problem.values.push_back({name, std::move(value)});
  };
  add("trans_a", a.trans);
  add("trans_b", b.trans);
  add("batch", batch);
  add("m", m);
  add("n", n);
  add("k", k);
  add("lda", a.pitch, a.pitch != a.length);
  add("ldb", b.pitch, b.pitch != b.length);
  add("ldc", c.pitch, c.pitch != c.length);
  add("stride_a", a.stride, batch > 1 && a.stride != a.packed_stride());
  add("stride_b", b.stride, batch > 1 && b.stride != b.packed_stride());
  add("stride_c", c.stride, batch > 1 && c.stride != c.packed_stride());
  const double alpha = scalar_class(F::alpha, 1);
  add("alpha", alpha, alpha != 1);
  add("beta", beta, beta != 0);
}

std::optional<Unsupported> BlasCall::add_epilogue(ListedProblem& problem,
                                                  LineContent& content) const {
  for (const auto& [field, what] : kExtras) {
    if (is_on(field)) return Unsupported{std::string(what)};
  }
  for (const F field : {F::scale_a, F::scale_b}) {
    if (text(field, "0") == "0" || text(field) == "false") continue;
    content.notes.emplace_back("it is tuned without the scales of its operands");
    break;
  }
  const bool integers = problem.values.front().value.text() == "i8";
  if (is_on(F::bias_vector)) {
    if (integers) return Unsupported{"a bias on integers"};
    problem.values.push_back({"bias", true});
    const std::string_view spelling = text(F::bias_type, "default");
    const auto type = spelling == "default" ? std::string_view() : type_named(spelling);
    if (const auto* unsupported = std::get_if<Unsupported>(&type)) return *unsupported;
    const std::string name(std::get<std::string_view>(type));
    if (name.starts_with('i')) return Unsupported{"a bias of integers"};
    const NamedValue* out = find_named(problem.values, "out_type");
    if (!name.empty() && (out == nullptr || out->value != name))
      problem.values.push_back({"bias_type", name});
  }
  const std::string_view activation = text(F::activation_type, "none");
  if (activation == "none") return std::nullopt;
  if ((activation != "relu" && activation != "gelu") || integers)
    return Unsupported{"the epilogue " + printable(activation, 40)};
  problem.values.push_back({"activation", std::string(activation)});
  return std::nullopt;
}

LineContent BlasCall::content() const {
  LineContent content;
  ListedProblem problem{"gemm", {}};
  problem.values.reserve(12);
  if (auto unsupported = add_types(problem, content)) return *unsupported;
  if (std::min({size(F::m, -1), size(F::n, -1), size(F::k, -1), size(F::batch_count, 1)}) == 0)
    return Unsupported{"a product with a size of 0"};
  add_shape(problem, content);
  if (auto unsupported = add_epilogue(problem, content)) return *unsupported;
  // hipBLASLt logs 0 iterations.
  problem.count = has(F::call_count) ? read_calls(text(F::call_count))
                                     : std::max<std::uint64_t>(read_calls(text(F::iters, "1")), 1);
  content.notes.insert(content.notes.end(), notes.begin(), notes.end());
  content.problems.push_back(std::move(problem));
  return content;
}

}  // namespace ksweep
