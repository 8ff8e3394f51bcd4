#include "interop/blas/blas_logs.hpp"

#include <algorithm>

#include "common/support/regex.hpp"
#include "interop/problems/text_scan.hpp"

namespace ksweep::interop {
namespace {

using F = BlasField;
using Ending = LineContent::Ending;

/// Removes and returns the next word; empty at the end of a shell command.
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
  F last = F::function;  ///< The field of the last flag, not counting the matrices' types.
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
        line.call.leave_untuned(fmt::format("the unknown argument '{}'", excerpt(value)));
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

/// Whether the line has all the flags that rocBLAS logs, or stops partway through them.
Ending ending_of(const BenchLine& line) {
  const std::string_view function = line.call.text(F::function, "gemm");
  if (!contains(function, "gemm")) return Ending::other;
  const bool batched = contains(function, "batched");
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

/// Reads what follows the operands in a trace: the kernel's choice, the flags and the atomics mode.
void set_trace_options(BlasCall& call, std::string_view cells, bool extended) {
  for (std::size_t i = 0; !cells.empty(); ++i) {
    const std::string_view cell = unquoted(take_until(cells, ','));
    // Old releases end with the workspace's size and address.
    const bool number = !cell.empty() && cell.find_first_not_of("-0123456789abcdefx") == kNotFound;
    if (extended && i == 2) {
      call.set("flags", cell);
    } else if (!cell.empty() && !(extended && number)) {
      call.set(cell, "true");
    }
  }
}

/// The value that a shell's text gives a TF32 variable, if it sets or unsets one.
std::optional<bool> tf32_variable_in(std::string_view text) {
  static const Regex setting(R"re([tx]f32\w*=["']?([^\s"';]*))re");
  if (!contains(text, "f32")) return std::nullopt;
  if (text.starts_with("unset ") && contains(text, "tf32")) return false;
  const auto found = setting.find(text);
  return found ? std::optional(!is_off(found->value)) : std::nullopt;
}

}  // namespace

void set_flow_map(BlasCall& call, std::string_view map, char separator) {
  const std::size_t end = map.find('}');
  if (end == kNotFound) fail("the closing brace is missing");
  for (std::string_view rest = map.substr(1, end - 1); !rest.empty();) {
    std::string_view entry = take_until(rest, separator);
    const std::string_view name = unquoted(take_until(entry, ':'));
    if (!name.empty()) call.set(name, unquoted(entry));
  }
}

std::size_t find_bench_command(KeywordMatch match) {
  return skip_any(match.after, ".ex\"' \t").starts_with('-') ? find_program(match) : kNotFound;
}

std::size_t find_profile(KeywordMatch match) { return match.before.rfind('{'); }

std::size_t find_gemm_profile(KeywordMatch match) {
  return skip_any(match.after, "\"': ").starts_with("gemm") ? find_profile(match) : kNotFound;
}

std::size_t find_matmul_profile(KeywordMatch match) {
  return skip_any(match.after, "\"': ").starts_with("matmul") ? find_profile(match) : kNotFound;
}

std::size_t find_extended_profile(KeywordMatch match) {
  const std::size_t start = find_matmul_profile(match);
  return start != kNotFound && contains(match.after, "kernel_name") ? start : kNotFound;
}

/// Finds `rocblas_sgemm,N,T,...` or `rocblas_sdot,64,0x...`, but no heading or cell of a table.
std::size_t find_rocblas_trace(KeywordMatch match) {
  const std::string_view cells = skip_any(match.after, "abcdefghijklmnopqrstuvwxyz_0123456789");
  if (!cells.starts_with(',')) return kNotFound;
  const bool gemm =
      contains(match.after.substr(0, 5), "gemm") && (cells.size() < 3 || cells[2] == ',');
  return gemm || contains(cells, ",0x") ? match.before.size() : kNotFound;
}

bool is_bare_bench_line(std::string_view line) {
  return line.starts_with("-f gemm") || contains(line, " -f gemm");
}

LineContent read_bare_bench_line(std::string_view line) {
  return read_rocblas_bench(line.substr(line.starts_with('-') ? 0 : line.find(" -") + 1));
}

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
  call.set(F::iters, "1");  // Only rocBLAS's lists count calls with --iters.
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
  set_flow_map(call, record, ',');
  call.set_function(call.text(F::function));
  return call.content();
}

LineContent read_rocblas_trace(std::string_view record) {
  const std::string_view function = take_until(record, ',');
  for (const std::string_view verb : {"_set_", "_get_", "_create_", "_destroy_", "_status_"}) {
    if (contains(function, verb)) return NoCall{kOtherOutput};
  }
  BlasCall call;
  if (!call.set_function(function)) return call.content();
  const bool extended = contains(function, "_ex");
  const bool strided = contains(function, "_strided");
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
  take(F::batch_count, contains(function, "_batched"));
  take(F::compute_type, extended);
  set_trace_options(call, record, extended);
  LineContent content = call.content();
  content.ending = record.empty() ? Ending::early : Ending::as_logged;
  return content;
}

void Tf32Tracker::observe(std::string_view line) {
  variable_ = tf32_variable_in(trim(line)).value_or(variable_);
  constexpr std::string_view kCall = "rocblas_set_math_mode,";
  const std::size_t at = line.find(kCall);
  if (at == kNotFound || contains(line, "is not supported")) return;
  line.remove_prefix(at + kCall.size());
  const std::string_view mode = unquoted(take_until(line, ','));
  math_mode_ = is_tf32_math_mode(mode);
}

unsigned Tf32Tracker::causes(std::string_view library, std::string_view prefix) const {
  if (library.empty()) return 0;
  unsigned found = 0;
  if (math_mode_ && library == "rocBLAS") found |= math_mode;
  const std::optional<bool> own = tf32_variable_in(prefix);
  if (own.value_or(variable_)) found |= own ? own_variable : script_variable;
  return found;
}

void Tf32Tracker::apply(unsigned causes, std::string_view record, bool is_command,
                        LineContent& content) {
  // A line that the library logged has the compute type that was used, whatever the job printed.
  const bool written = is_command && content.ending != LineContent::Ending::as_logged;
  if (causes == 0 || (causes == script_variable && !written)) return;
  // A profile is written at exit, so its entries may count calls in either mode.
  if ((causes & math_mode) != 0 && !record.starts_with('{')) {
    for (ListedProblem& problem : content.problems) {
      NamedValue& type = problem.values.front();
      if (type.value.text() != "f32") continue;
      type = {"type", std::string("tf32")};
      content.notes.emplace_back("rocblas_set_math_mode is taken to set TF32 for every handle");
    }
    return;
  }
  // Whether such a variable has an effect depends on the program and on its release.
  const char* cause = (causes & math_mode) != 0 ? "math_mode" : "a variable of the environment";
  content.skip_problems(fmt::format("{} ({})", kTf32, cause), "f32");
}

}  // namespace ksweep::interop
