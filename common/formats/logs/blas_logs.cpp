#include "common/formats/logs/blas_logs.hpp"

#include <algorithm>
#include <array>

#include "common/formats/logs/blas_call.hpp"
#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

using F = BlasField;
using Ending = LineContent::Ending;

constexpr std::size_t kNowhere = std::string_view::npos;

bool is_space(char c) { return c == ' ' || c == '\t'; }
bool is_wrapping(char c) { return is_space(c) || c == '"' || c == '\''; }

std::string_view unquoted(std::string_view text) {
  while (!text.empty() && is_wrapping(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_wrapping(text.back())) text.remove_suffix(1);
  return text;
}

/// The text up to the next separator, which it passes.
std::string_view take_until(std::string_view& rest, char separator) {
  const std::string_view part = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(part.size() + 1, rest.size()));
  return part;
}

/// Empty at the end of a shell's command.
std::string_view take_word(std::string_view& rest) {
  while (!rest.empty() && is_space(rest.front())) rest.remove_prefix(1);
  const auto ends = [](char c) {
    return is_space(c) || c == '|' || c == '&' || c == ';' || c == '<' || c == '>';
  };
  const std::string_view word(rest.begin(), std::ranges::find_if(rest, ends));
  rest.remove_prefix(word.size());
  return word;
}

bool is_flag(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && word != "-nan" && word != "-inf" &&
         (word[1] == '-' || (word[1] >= 'a' && word[1] <= 'z'));
}

struct BenchLine {
  BlasCall call;
  F last = F::function;  ///< Of its flags, the types of matrices aside.
};

/// Flags that ksweep does not know are passed over: every release adds some.
BenchLine read_flags(std::string_view rest) {
  BenchLine line;
  line.call.raises_leading_dimensions = true;
  for (std::string_view word = take_word(rest); !word.empty();) {
    std::string_view value = std::exchange(word, take_word(rest));
    if (!is_flag(value)) continue;
    value.remove_prefix(value.starts_with("--") ? 2 : 1);
    const std::string_view name(value.begin(), std::ranges::find(value, '='));
    const F field = blas_field(name);
    if (name.size() < value.size()) {
      value.remove_prefix(name.size() + 1);
    } else {
      value = word.empty() || is_flag(word) ? "true" : std::exchange(word, take_word(rest));
    }
    line.call.set(field, unquoted(value));
    if (field != F::unused && (field < F::a_type || field > F::d_type)) line.last = field;
  }
  return line;
}

/// Whether the line has all that rocBLAS logs, or stops on the way there.
Ending ending_of(const BenchLine& line) {
  const bool batched = line.call.text(F::function).find("batched") != kNowhere;
  const std::array logged{F::function, F::transa, F::transb, F::m,
                          F::n,        F::k,      F::alpha,  F::lda,
                          F::ldb,      F::beta,   F::ldc,    batched ? F::batch_count : F::ldc};
  const auto has = [&](F field) { return line.call.has(field); };
  const auto* const missing = std::ranges::find_if_not(logged, has);
  if (missing == logged.end()) return Ending::as_logged;
  const F last = line.last == F::type ? F::function : line.last;
  if (missing == logged.begin() || std::any_of(missing, logged.end(), has) ||
      last < *(missing - 1) || last > *missing)
    return Ending::other;
  if (*missing != F::alpha && *missing != F::lda) fail("it ends before {}", name_of(*missing));
  return Ending::early;
}

LineContent bench_content(BlasCall& call, std::string_view usual_type, Ending ending) {
  if (!call.has(F::type)) call.set(F::type, usual_type);
  if (!call.has(F::m) || !call.has(F::n) || !call.has(F::k))
    call.notes.emplace_back("a size that is left out is 128, as in the bench program");
  for (const F field : {F::m, F::n, F::k}) call.set(field, call.text(field, "128"));
  LineContent content = call.content();
  content.ending = ending;
  return content;
}

/// From the `name=value` words of a text.
std::string_view value_in(std::string_view text, std::string_view name,
                          std::string_view otherwise = {}) {
  for (std::size_t at = 0; (at = text.find(name, at)) != kNowhere; at += name.size()) {
    const std::string_view rest = text.substr(at + name.size());
    if ((at == 0 || text[at - 1] == ' ') && rest.starts_with('='))
      return rest.substr(1, rest.find(' ') - 1);
  }
  return otherwise;
}

/// What stands in the brackets of `name=[...]`.
std::string_view descriptor(std::string_view record, std::string_view name) {
  const std::size_t at = record.find(name);
  const std::string_view rest = at == kNowhere ? "" : record.substr(at + name.size());
  const std::size_t end = rest.find(']');
  if (!rest.starts_with("=[") || end == kNowhere) fail("{} is missing", name);
  return rest.substr(2, end - 2);
}

void set_epilogue(BlasCall& call, std::string_view epilogue) {
  take_until(epilogue, '_');
  if (epilogue == "bias" || epilogue == "relu_bias" || epilogue == "gelu_bias") {
    call.set(F::bias_vector, "true");
    epilogue = epilogue.substr(0, epilogue == "bias" ? 0 : 4);
  }
  if (epilogue != "default") call.set(F::activation_type, epilogue);
}

}  // namespace

LineContent read_rocblas_bench(std::string_view record) {
  BenchLine line = read_flags(record);
  BlasCall& call = line.call;
  if (call.has(F::yaml)) return Unsupported{"a bench program's --yaml; give ksweep that file"};
  if (!call.has(F::function) && !call.has(F::m)) return Unsupported{kOtherOutput};
  if (auto other = call.set_function(call.text(F::function, "gemm"))) return *other;
  return bench_content(call, "f32", ending_of(line));
}

LineContent read_hipblaslt_bench(std::string_view record) {
  BlasCall call = read_flags(record).call;
  if (call.has(F::yaml)) return Unsupported{"a bench program's --yaml; give ksweep that file"};
  if (!call.has(F::m) && !call.has(F::api_method)) return Unsupported{kOtherOutput};
  const bool cut = call.has(F::api_method) && !call.has(F::compute_type) && !call.has(F::type) &&
                   !call.has(F::iters);
  if (cut && (!call.has(F::k) || call.has(F::lda))) fail("it ends before compute_type");
  if (call.text(F::compute_type) == "true") fail("compute_type has no value");
  call.set(F::iters, "1");  // Only rocBLAS's lists give calls this way.
  const bool logged = call.has(F::api_method) && call.has(F::ldd);
  return bench_content(call, "f16",
                       cut      ? Ending::early
                       : logged ? Ending::as_logged
                                : Ending::other);
}

LineContent read_blas_profile(std::string_view record) {
  const std::size_t end = record.find('}');
  if (end == kNowhere) fail("the closing brace is missing");
  BlasCall call;
  call.raises_leading_dimensions = true;
  for (std::string_view rest = record.substr(1, end - 1); !rest.empty();) {
    std::string_view entry = take_until(rest, ',');
    const F field = blas_field(unquoted(take_until(entry, ':')));
    call.set(field, unquoted(entry));
  }
  if (auto other = call.set_function(call.text(F::function))) return *other;
  return call.content();
}

LineContent read_rocblas_trace(std::string_view record) {
  const std::string_view function = take_until(record, ',');
  for (const std::string_view verb : {"_set_", "_get_", "_create_", "_destroy_", "_status_"}) {
    if (function.find(verb) != kNowhere) return Unsupported{kOtherOutput};
  }
  BlasCall call;
  if (auto other = call.set_function(function)) return *other;
  // A complex scalar takes two cells.
  if (call.text(F::type) == "c" || call.text(F::type) == "z" || record.find("_c,") != kNowhere)
    return Unsupported{"complex numbers"};
  const bool extended = function.find("_ex") != kNowhere;
  const bool strided = function.find("_strided") != kNowhere;
  const auto take = [&](F field, bool present = true) {
    if (!present) return;
    const std::string_view cell = unquoted(take_until(record, ','));
    if (cell.empty()) fail("it ends before {}", name_of(field));
    call.set(field, cell);
  };
  const auto matrix = [&](F type, F pitch, F stride) {
    take_until(record, ',');  // Its address.
    take(type, extended);
    take(pitch);
    take(stride, strided);
  };
  for (const F field : {F::transa, F::transb, F::m, F::n, F::k, F::alpha}) take(field);
  matrix(F::a_type, F::lda, F::stride_a);
  matrix(F::b_type, F::ldb, F::stride_b);
  take(F::beta);
  matrix(F::c_type, F::ldc, F::stride_c);
  if (extended) matrix(F::d_type, F::ldd, F::stride_d);
  take(F::batch_count, function.find("_batched") != kNowhere);
  take(F::compute_type, extended);
  LineContent content = call.content();
  content.ending = record.empty() ? Ending::early : Ending::as_logged;
  return content;
}

LineContent read_blaslt_trace(std::string_view record) {
  const std::array matrices{descriptor(record, "adesc"), descriptor(record, "bdesc"),
                            descriptor(record, "cdesc"), descriptor(record, "ddesc")};
  const std::string_view operation = descriptor(record, "computedesc");
  constexpr std::array<std::array<F, 3>, 4> kFields{{{F::a_type, F::lda, F::stride_a},
                                                     {F::b_type, F::ldb, F::stride_b},
                                                     {F::c_type, F::ldc, F::stride_c},
                                                     {F::d_type, F::ldd, F::stride_d}}};
  BlasCall call;
  std::array<bool, 4> by_rows{};
  for (std::size_t i = 0; i < matrices.size(); ++i) {
    const std::string_view matrix = matrices.at(i);
    const auto [type, pitch, stride] = kFields.at(i);
    call.set(type, value_in(matrix, "type"));
    call.set(pitch, value_in(matrix, "ld"));
    call.set(stride, value_in(matrix, "stridedbatchoffset", value_in(matrix, "batch_stride", "0")));
    const std::string_view order = value_in(matrix, "order", "col");
    by_rows.at(i) = order.ends_with("row");
    if (!by_rows.at(i) && !order.ends_with("col")) return Unsupported{"a tiled matrix layout"};
  }
  call.column_major = !by_rows[3];
  const bool trans_a = value_in(operation, "transa", "op_n") != "op_n";
  const bool trans_b = value_in(operation, "transb", "op_n") != "op_n";
  call.set(F::transa, trans_a != (by_rows[0] != by_rows[3]) ? "t" : "n");
  call.set(F::transb, trans_b != (by_rows[1] != by_rows[3]) ? "t" : "n");
  call.set(F::m, value_in(matrices[3], "rows"));
  call.set(F::n, value_in(matrices[3], "cols"));
  call.set(F::k, value_in(matrices[0], trans_a ? "rows" : "cols"));
  call.set(F::batch_count,
           value_in(matrices[3], "batchcount", value_in(matrices[3], "batch_count")));
  const std::string_view tail(operation.end(), record.end());
  call.set(F::alpha, value_in(tail, "alpha"));
  call.set(F::beta, value_in(tail, "beta"));
  call.set(F::compute_type, value_in(operation, "computetype"));
  set_epilogue(call, value_in(operation, "epilogue"));
  const std::string_view bias_type =
      value_in(operation, "biasdatatype", value_in(operation, "biastype"));
  if (bias_type.starts_with("r_")) call.set(F::bias_type, bias_type);
  if (by_rows[3] && call.has(F::bias_vector))
    return Unsupported{"a bias on the rows of a row-major output"};
  LineContent content = call.content();
  content.ending = call.has(F::beta) ? Ending::as_logged : Ending::early;
  return content;
}

/// `gemmtunableop_half_tn,tn_64_32_16_ld_16_16_64,...`
LineContent read_tunable_op(std::string_view record) {
  const std::size_t mark = record.find_first_of(",;\t");
  const char separator = mark == kNowhere ? ',' : record[mark];
  const std::string_view name = unquoted(take_until(record, separator));
  const std::string_view operation = name.substr(0, name.find("tunableop"));
  if (operation.starts_with("scaled")) return Unsupported{"8-bit or 4-bit floating point"};
  if (operation != "gemm" && operation != "gemmandbias" && operation != "gemmstridedbatched")
    return Unsupported{fmt::format("another operation, {}", printable(operation, 40))};
  std::string_view signature = unquoted(take_until(record, separator));
  const std::string_view transposes = take_until(signature, '_');
  if (transposes.size() != 2) fail("expected a signature such as tn_64_64_64");
  BlasCall call;
  // PyTorch records the pitch of a matrix with one line as it finds it.
  call.raises_leading_dimensions = true;
  const std::size_t type = name.find('_') + 1;
  call.set(F::type, name.substr(type, name.rfind('_') - type));
  call.set(F::transa, transposes.substr(0, 1));
  call.set(F::transb, transposes.substr(1));
  const auto take = [&](std::initializer_list<F> fields) {
    for (const F field : fields) {
      call.set(field, take_until(signature, '_'));
      if (!call.has(field)) fail("the signature ends before {}", name_of(field));
    }
  };
  take({F::m, F::n, F::k});
  if (operation == "gemmstridedbatched") {
    take_until(signature, '_');
    take({F::batch_count});
  }
  if (take_until(signature, '_') == "ld") take({F::lda, F::ldb, F::ldc});
  if (operation == "gemmandbias") call.set(F::bias_vector, "true");
  LineContent content = call.content();
  content.ending = record.empty() ? Ending::early : Ending::as_logged;
  return content;
}

}  // namespace ksweep
