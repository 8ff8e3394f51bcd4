#include "interop/blas/blas_logs.hpp"

#include <algorithm>
#include <array>

#include "common/support/error.hpp"
#include "common/support/regex.hpp"
#include "common/support/text.hpp"
#include "interop/blas/blas_call.hpp"
#include "interop/problems/native_problem_line.hpp"

namespace ksweep::interop {
namespace {

using F = BlasField;
using Ending = LineContent::Ending;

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
  // The number in `2>&1` belongs to the redirection.
  return rest.starts_with('>') && (word == "1" || word == "2") ? "" : word;
}

bool is_flag(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && word != "-nan" && word != "-inf" &&
         (word[1] == '-' || (word[1] >= 'a' && word[1] <= 'z'));
}

struct BenchLine {
  BlasCall call;
  F last = F::function;  ///< Of its flags, the types of matrices aside.
};

BenchLine read_flags(std::string_view rest) {
  BenchLine line;
  line.call.raises_leading_dimensions = true;
  if (!is_flag(rest)) take_word(rest);  // The program.
  for (std::string_view word = take_word(rest); !word.empty();) {
    std::string_view value = std::exchange(word, take_word(rest));
    if (!is_flag(value)) {
      // It may be a script's variable, which can hold any flags.
      if (!unquoted(value).empty())
        line.call.leave_untuned(
            fmt::format("the unknown argument '{}'", sanitize_output(value, 40)));
      continue;
    }
    value.remove_prefix(value.starts_with("--") ? 2 : 1);
    const std::string_view name(value.begin(), std::ranges::find(value, '='));
    if (name.size() < value.size()) {
      value.remove_prefix(name.size() + 1);
    } else {
      value = word.empty() || is_flag(word) ? "true" : std::exchange(word, take_word(rest));
    }
    const F field = line.call.set(unquoted(name), unquoted(value));
    if (field != F::other && (field < F::a_type || field > F::d_type)) line.last = field;
  }
  return line;
}

/// Whether the line has all that rocBLAS logs, or stops on the way there.
Ending ending_of(const BenchLine& line) {
  const std::string_view function = line.call.text(F::function, "gemm");
  if (function.find("gemm") == std::string_view::npos) return Ending::other;
  const bool batched = function.find("batched") != std::string_view::npos;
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
  call.default_sizes();
  LineContent content = call.content();
  content.ending = ending;
  return content;
}

/// Reads a YAML flow map of plain values, such as `{m: 6, n: 5}`. A YAML parser would be several
/// times slower, on lines of which a log has millions.
void set_flow_map(BlasCall& call, std::string_view map, char separator = ',') {
  const std::size_t end = map.find('}');
  if (end == std::string_view::npos) fail("the closing brace is missing");
  for (std::string_view rest = map.substr(1, end - 1); !rest.empty();) {
    std::string_view entry = take_until(rest, separator);
    const std::string_view name = unquoted(take_until(entry, ':'));
    if (!name.empty()) call.set(name, unquoted(entry));
  }
}

/// What follows the operands in a trace: the choice of a kernel, the flags and the atomics mode.
void set_trace_options(BlasCall& call, std::string_view cells, bool extended) {
  for (std::size_t i = 0; !cells.empty(); ++i) {
    const std::string_view cell = unquoted(take_until(cells, ','));
    // Old releases end with the workspace's size and address.
    const bool number =
        !cell.empty() && cell.find_first_not_of("-0123456789abcdefx") == std::string_view::npos;
    if (extended && i == 2) {
      call.set("flags", cell);
    } else if (!cell.empty() && !(extended && number)) {
      call.set(cell, "true");
    }
  }
}

/// What may follow the sizes in a signature of TunableOp, such as `act_gelu`.
void set_suffixes(BlasCall& call, std::string_view suffixes, bool with_bias) {
  while (!suffixes.empty()) {
    const std::string_view all = suffixes;
    const std::string_view name = take_until(suffixes, '_');
    const std::string_view value = take_until(suffixes, '_');
    if (with_bias && name == "act" && !value.empty()) {
      call.set(F::activation_type, value);
    } else if (with_bias && name == "bias" && value == "none") {
      // In place of a bias, it adds a whole matrix.
      call.clear(F::bias_vector);
      call.set(F::beta, call.text(F::beta, "1"));
    } else {
      call.leave_untuned(fmt::format("the unknown suffix '_{}'", sanitize_output(all, 40)));
      return;
    }
  }
}

}  // namespace

LineContent read_rocblas_bench(std::string_view record) {
  BenchLine line = read_flags(record);
  BlasCall& call = line.call;
  if (call.has(F::yaml)) return NoCall{"a bench program's --yaml; give ksweep that file"};
  if (!call.has(F::function) && !call.has(F::m)) return NoCall{kOtherOutput};
  const Ending ending = ending_of(line);
  if (call.has(F::function) && !call.set_function(call.text(F::function))) return call.content();
  return bench_content(call, "f32", ending);
}

LineContent read_hipblaslt_bench(std::string_view record) {
  BlasCall call = read_flags(record).call;
  if (call.has(F::yaml)) return NoCall{"a bench program's --yaml; give ksweep that file"};
  if (!call.has(F::m) && !call.has(F::api_method)) return NoCall{kOtherOutput};
  const bool cut = call.has(F::api_method) && !call.has(F::compute_type) && !call.has(F::type) &&
                   !call.has(F::iters);
  if (cut && (!call.has(F::k) || call.has(F::lda))) fail("it ends before compute_type");
  if (call.text(F::compute_type) == "true") fail("compute_type has no value");
  call.set(F::iters, "1");  // Only rocBLAS's lists give calls this way.
  if (call.text(F::function, "matmul") != "matmul") call.set_function(call.text(F::function));
  const bool logged = call.has(F::api_method) && call.has(F::ldd);
  return bench_content(call, "f16",
                       cut      ? Ending::early
                       : logged ? Ending::as_logged
                                : Ending::other);
}

LineContent read_blas_profile(std::string_view record) {
  BlasCall call;
  call.raises_leading_dimensions = true;
  set_flow_map(call, record);
  call.set_function(call.text(F::function));
  return call.content();
}

LineContent read_rocblas_trace(std::string_view record) {
  const std::string_view function = take_until(record, ',');
  for (const std::string_view verb : {"_set_", "_get_", "_create_", "_destroy_", "_status_"}) {
    if (function.find(verb) != std::string_view::npos) return NoCall{kOtherOutput};
  }
  BlasCall call;
  if (!call.set_function(function)) return call.content();
  const bool extended = function.find("_ex") != std::string_view::npos;
  const bool strided = function.find("_strided") != std::string_view::npos;
  const auto take = [&](F field, bool present = true) {
    if (!present) return;
    const std::string_view cell = unquoted(take_until(record, ','));
    if (cell.empty()) fail("it ends before {}", name_of(field));
    // A complex scalar takes two cells.
    if (cell.starts_with('(') && !cell.ends_with(')')) take_until(record, ',');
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
  take(F::batch_count, function.find("_batched") != std::string_view::npos);
  take(F::compute_type, extended);
  set_trace_options(call, record, extended);
  LineContent content = call.content();
  content.ending = record.empty() ? Ending::early : Ending::as_logged;
  return content;
}

std::optional<bool> tf32_switch_in(std::string_view line) {
  constexpr std::string_view kCall = "rocblas_set_math_mode,";
  const std::size_t at = line.find(kCall);
  if (at == std::string_view::npos || line.find("is not supported") != std::string_view::npos)
    return std::nullopt;
  line.remove_prefix(at + kCall.size());
  const std::string_view mode = unquoted(take_until(line, ','));
  return mode != "0" && mode.find("default") == std::string_view::npos;
}

std::optional<bool> tf32_variable_in(std::string_view text) {
  static const Regex setting(R"re([tx]f32\w*=["']?([^\s"';]*))re");
  if (text.find("f32") == std::string_view::npos) return std::nullopt;
  if (text.starts_with("unset ") && text.find("tf32") != std::string_view::npos) return false;
  const auto found = setting.find(text);
  if (!found) return std::nullopt;
  return !is_off(found->value);
}

void skip_tf32_problems(LineContent& content, std::string_view cause) {
  for (ListedProblem& problem : std::exchange(content.problems, {})) {
    if (find_named(problem.values, "type")->value.text() == "f32") {
      content.skip({fmt::format("{} ({})", kTf32, cause), problem.count, flops_of(problem)});
    } else {
      content.problems.push_back(std::move(problem));
    }
  }
}

/// `gemmtunableop_half_tn,tn_64_32_16_ld_16_16_64,...`
LineContent read_tunable_op(std::string_view record) {
  const std::size_t mark = record.find_first_of(",;\t");
  const char separator = mark == std::string_view::npos ? ',' : record[mark];
  const std::string_view name = unquoted(take_until(record, separator));
  const std::string_view operation = name.substr(0, name.find("tunableop"));
  const bool scaled = operation == "scaledgemm";
  if (!scaled && operation != "gemm" && operation != "gemmandbias" &&
      operation != "gemmstridedbatched")
    return Unsupported{fmt::format("another operation, {}", sanitize_output(operation, 40))};
  std::string_view signature = unquoted(take_until(record, separator));
  const std::string_view transposes = take_until(signature, '_');
  if (transposes.size() != 2) fail("expected a signature such as tn_64_64_64");
  BlasCall call;
  // PyTorch records the pitch of a matrix with one line as it finds it.
  call.raises_leading_dimensions = true;
  // BLAS_PARAMS adds the scalars and the strides. Its c_type is the output's, whatever d_type says.
  if (const std::size_t map = record.find('{'); map != std::string_view::npos) {
    set_flow_map(call, record.substr(map),
                 record.find(',', map) == std::string_view::npos ? separator : ',');
    call.clear(F::d_type);
  } else if (record.find("blas_params") != std::string_view::npos) {
    fail("BLAS_PARAMS has no value");
  }
  const std::size_t type = name.find('_') + 1;
  for (const F field : {F::type, F::a_type, F::b_type})
    call.set(field, scaled ? "fp8" : name.substr(type, name.rfind('_') - type));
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
  if (signature.starts_with("ld")) {
    take_until(signature, '_');
    take({F::lda, F::ldb, F::ldc});
  }
  if (operation == "gemmandbias") call.set(F::bias_vector, "true");
  set_suffixes(call, signature, operation == "gemmandbias");
  LineContent content = call.content();
  content.ending = record.empty() ? Ending::early : Ending::as_logged;
  return content;
}

}  // namespace ksweep::interop
