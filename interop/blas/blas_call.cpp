#include "interop/blas/blas_call.hpp"

#include <algorithm>

#include "common/support/parse.hpp"
#include "interop/problems/text_scan.hpp"

namespace ksweep::interop {

using F = BlasField;

std::int64_t parse_count(std::string_view name, std::string_view text, std::int64_t most) {
  std::optional<std::int64_t> number = parse_integer(text);
  const std::size_t point = text.find('.');
  if (!number && (point == kNotFound || text.size() - point != 4)) {
    const Value real = parse_real(text).value_or(-1);
    if (real.is_whole()) number = real.integer();
  }
  if (!number || *number < 0 || *number > most) {
    fail("{} must be a whole number from 0 to {}, without separators, not '{}'", name, most,
         excerpt(text));
  }
  return *number;
}

std::uint64_t parse_calls(std::string_view text) {
  return static_cast<std::uint64_t>(
      parse_count("the count of calls", text, std::int64_t{1} << 53U));
}

/// The layout of a matrix. Its "lines" are its columns or its rows, whichever are contiguous.
struct BlasCall::Operand {
  bool trans, raised;
  std::int64_t lines, length, pitch, stride;

  [[nodiscard]] std::int64_t packed_stride() const { return pitch * lines; }
  /// Whether a batch's matrices overlap. They may follow one another, or interleave their lines.
  [[nodiscard]] bool overlaps(std::int64_t batch) const {
    const bool follow = stride >= pitch * (lines - 1) + length;
    return !follow && (stride < length || batch - 1 > (pitch - length) / stride);
  }
};

BlasField BlasCall::set(std::string_view name, std::string_view value) {
  const F field = blas_field(name);
  if (field != F::other) {
    set(field, value);
  } else if (auto effect = effect_of(name, value)) {
    leave_untuned(std::move(*effect));
  }
  return field;
}

void BlasCall::leave_untuned(std::string reason) {
  constexpr std::size_t kMaxReasons = 8;
  if (reasons_.size() < kMaxReasons && std::ranges::count(reasons_, reason) == 0)
    reasons_.push_back(std::move(reason));
}

bool BlasCall::set_function(std::string_view function) {
  if (function.empty()) fail("function is missing");
  take_prefix(function, "rocblas_");
  const bool typed = function.find("gemm") == 1;
  std::string_view rest = function.substr(typed ? 1 : 0);
  if (rest == "matmul") return true;
  const bool product = take_prefix(rest, "gemm");
  const bool pointers = take_prefix(rest, "_batched");
  const bool strided = take_prefix(rest, "_strided_batched");
  const bool narrow = take_prefix(rest, "_ex3");
  const bool extended = narrow || take_prefix(rest, "_ex");
  take_prefix(rest, "_64");
  if (!product || !rest.empty()) {
    other_operation_ = function;
    return false;
  }
  if (narrow) reasons_ = {"the roundings of gemm_ex3"};
  if (typed) set(F::type, function.substr(0, 1));
  if (pointers) notes.emplace_back("a batch of pointers is tuned as a packed, strided batch");
  if (!pointers && !strided && text(F::batch_count, "1") != "1") {
    notes.emplace_back("batch_count is not used, since the function is not a batched one");
    clear(F::batch_count);
  }
  if (!strided) {
    for (const F field : {F::stride_a, F::stride_b, F::stride_c, F::stride_d}) clear(field);
  }
  if (!extended) {
    for (const F field : {F::ldd, F::stride_d}) clear(field);
    // The bench programs name a compute type even for hgemm, whose callers cannot choose one.
    if (text(F::compute_type) == text(F::a_type, text(F::type))) clear(F::compute_type);
  }
  return true;
}

void BlasCall::default_sizes() {
  if (has(F::m) && has(F::n) && has(F::k)) return;
  notes.emplace_back("a size that is left out is 128, as in the bench program");
  for (const F field : {F::m, F::n, F::k}) set(field, text(field, "128"));
}

std::uint64_t BlasCall::calls() const {
  // hipBLASLt logs 0 iterations.
  return has(F::call_count) ? parse_calls(text(F::call_count))
                            : std::max<std::uint64_t>(parse_calls(text(F::iters, "1")), 1);
}

std::int64_t BlasCall::size(F field, std::int64_t otherwise) const {
  const std::int64_t plain = has(field) ? parse_integer(text(field)).value_or(-1) : otherwise;
  if (plain >= 0 && plain <= kLargestSize) return plain;
  if (has(field)) return parse_count(name_of(field), text(field), kLargestSize);
  fail("{} is missing", name_of(field));
}

bool BlasCall::is_on(F field) const {
  const std::string_view value = text(field);
  if (is_off(value)) return false;
  const auto on = value == "yes" || value == "on" ? true : parse_boolean(value);
  if (!on) fail("{} must be true or false, not '{}'", name_of(field), excerpt(value));
  return *on;
}

bool BlasCall::transposed(F field) const {
  const std::string_view value = text(field, "n");
  if (value == "n" || value == "no") return false;
  if (value == "t" || value == "c" || value == "yes") return true;
  const auto on = parse_boolean(value);
  if (!on) fail("{} must be N, T, true or false, not '{}'", name_of(field), excerpt(value));
  return *on;
}

/// Reduces alpha or beta to 0, 1, -1 or 2, since speed depends only on whether it is 0 or 1. As in
/// rocBLAS's profile log, 2 stands for any other value, including one that was on the device.
double BlasCall::scalar_class(F field, double otherwise) const {
  if (!has(field)) return otherwise;
  if (text(field) == "0" || text(field) == "1") return text(field) == "1" ? 1 : 0;
  std::string digits(text(field));
  std::ranges::replace(digits, ',', '.');
  const std::optional<double> value = parse_real(digits);
  if (!value && digits != "?" && !contains(digits, "nan") && !contains(digits, "inf") &&
      !digits.starts_with("0x"))
    fail("{} must be a number, not '{}'", name_of(field), excerpt(digits));
  return value == 0 || value == 1 || value == -1 ? *value + 0.0 : 2;
}

BlasCall::Operand BlasCall::operand(F pitch_field, F stride_field, bool trans, std::int64_t rows,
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
  const bool raised = given < length && lines > 1;
  return {trans, raised, lines, length, pitch, size(stride_field, pitch * lines)};
}

/// A column-major product is the row-major product of the same memory with A and B swapped. The
/// family's defaults are omitted, so that equal problems read alike in all formats.
void BlasCall::add_shape(ListedProblem& problem, LineContent& content, Reasons& reasons) const {
  std::int64_t m = size(F::m, -1);
  std::int64_t n = size(F::n, -1);
  const std::int64_t k = size(F::k, -1);
  const std::int64_t batch = size(F::batch_count, 1);
  const auto either = [&](F first, F second) { return has(first) ? first : second; };
  Operand a = operand(F::lda, F::stride_a, transposed(F::transa), m, k);
  Operand b = operand(F::ldb, F::stride_b, transposed(F::transb), k, n);
  Operand c = operand(either(F::ldd, F::ldc), either(F::stride_d, F::stride_c), false, m, n);
  if (a.raised || b.raised || c.raised)
    content.notes.emplace_back("a leading dimension that is too small is raised to the least one");
  const double beta = scalar_class(F::beta, 0);
  if (beta != 0) {
    // The family adds to its output in place, so BLAS's C must be laid out as its D is.
    const Operand added =
        operand(either(F::ldc, F::ldd), either(F::stride_c, F::stride_d), false, m, n);
    if (added.pitch != c.pitch && c.lines > 1) {
      reasons.emplace_back("a C with another leading dimension than D (ldc)");
    } else if (added.stride != c.stride && batch > 1) {
      reasons.emplace_back("a C with another batch stride than D (stride_c)");
    }
  }
  if (batch > 1 && c.overlaps(batch)) {
    c.stride = c.packed_stride();
    content.notes.emplace_back("outputs that would overlap are tuned as a packed batch");
  }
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

void BlasCall::add_bias(ListedProblem& problem, Reasons& reasons) const {
  if (!is_on(F::bias_vector)) return;
  problem.values.push_back({"bias", true});
  if (size(F::batch_count, 1) > 1 && !is_off(text(F::bias_stride)))
    reasons.emplace_back("a bias for each matrix of the batch (bias_stride)");
  const std::string_view spelling = text(F::bias_type, "default");
  const auto type = spelling == "default" ? std::string_view() : type_named(spelling);
  if (const auto* unsupported = std::get_if<Unsupported>(&type)) {
    reasons.push_back(unsupported->reason);
    return;
  }
  const std::string name(std::get<std::string_view>(type));
  const NamedValue* out = find_named(problem.values, "out_type");
  if (problem.values.front().value.text() == "i8") {
    reasons.emplace_back("a bias on integers");
  } else if (name.starts_with('i')) {
    reasons.emplace_back("a bias of integers");
  } else if (!name.empty() && (out == nullptr || out->value != name)) {
    problem.values.push_back({"bias_type", name});
  }
}

void BlasCall::add_activation(ListedProblem& problem, Reasons& reasons) const {
  const std::string_view activation = text(F::activation_type);
  if (is_off(activation) || activation == "identity") return;
  if ((activation != "relu" && activation != "gelu") || problem.values.front().value.text() == "i8")
    reasons.push_back("the epilogue " + excerpt(activation));
  problem.values.push_back({"activation", std::string(activation)});
}

LineContent BlasCall::content() const {
  if (!other_operation_.empty())
    return Unsupported{"another operation, " + excerpt(other_operation_), calls()};
  if (!is_off(text(F::grouped_gemm))) return Unsupported{"a grouped GEMM", calls()};
  LineContent content;
  ListedProblem problem{"gemm", {}, calls()};
  problem.values.reserve(12);
  Reasons reasons = reasons_;
  const std::optional<Unsupported> lacking = add_types(problem, content, reasons);
  double flops = 2 * static_cast<double>(size(F::batch_count, 1));
  for (const F field : {F::m, F::n, F::k}) flops *= static_cast<double>(size(field, -1));
  if (flops == 0) return NoCall{"a product with a size of 0"};
  flops *= static_cast<double>(problem.count);
  // A complex product takes four real ones.
  if (lacking) {
    return Unsupported{lacking->reason, problem.count,
                       lacking->reason == kComplexNumbers ? 4 * flops : flops};
  }
  add_shape(problem, content, reasons);
  add_bias(problem, reasons);
  add_activation(problem, reasons);
  add_scales(problem, reasons);
  if (!reasons.empty()) return Unsupported{join(reasons, "; "), problem.count, flops};
  content.notes.insert(content.notes.end(), notes.begin(), notes.end());
  content.problems.push_back(std::move(problem));
  return content;
}

}  // namespace ksweep::interop
