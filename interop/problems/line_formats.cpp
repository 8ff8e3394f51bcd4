#include "interop/problems/line_formats.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>

#include "common/support/text.hpp"
#include "interop/blas/blas_logs.hpp"
#include "interop/blas/blaslt_trace.hpp"
#include "interop/composable_kernel/ck_profiler.hpp"
#include "interop/miopen/driver_command.hpp"
#include "interop/problems/native_problem_line.hpp"
#include "interop/rocmlir/problem_line.hpp"

namespace ksweep::interop {
namespace {

using enum LineFormat::Trait;

/// A line, around a word that may mark a record.
struct Around {
  std::string_view before, after;
};

std::string_view without_any(std::string_view text, std::string_view letters) {
  return text.substr(std::min(text.find_first_not_of(letters), text.size()));
}

// Each of these gives the record's start, or npos if the word marks none after all.

std::size_t as_program(Around word) {
  const std::string_view rest = word.after.substr(word.after.starts_with(".exe") ? 4 : 0);
  const std::string_view gap = without_any(rest, "\"'}");
  return gap.starts_with(' ') || gap.starts_with('\t') ? word.before.size()
                                                       : std::string_view::npos;
}

std::size_t as_bench(Around word) {
  const bool flags = without_any(word.after, ".ex\"' \t").starts_with('-');
  return flags ? as_program(word) : std::string_view::npos;
}

std::size_t in_braces(Around word) { return word.before.rfind('{'); }

std::size_t before_gemm(Around word) {
  return without_any(word.after, "\"': ").starts_with("gemm") ? in_braces(word)
                                                              : std::string_view::npos;
}

template <bool Extended>
std::size_t before_matmul(Around word) {
  if (!without_any(word.after, "\"': ").starts_with("matmul")) return std::string_view::npos;
  return !Extended || word.after.find("kernel_name") != std::string_view::npos
             ? in_braces(word)
             : std::string_view::npos;
}

/// `rocblas_sgemm,N,T,...` or `rocblas_sdot,64,0x...`, but no heading or cell of a table.
std::size_t before_comma(Around word) {
  const std::string_view cells = without_any(word.after, "abcdefghijklmnopqrstuvwxyz_0123456789");
  if (!cells.starts_with(',')) return std::string_view::npos;
  const bool gemm = word.after.substr(0, 5).find("gemm") != std::string_view::npos &&
                    (cells.size() < 3 || cells[2] == ',');
  return gemm || cells.find(",0x") != std::string_view::npos ? word.before.size()
                                                             : std::string_view::npos;
}

std::size_t as_matmul(Around word) {
  return word.after.substr(0, word.after.find(']')).ends_with("matmul") ? word.before.size()
                                                                        : std::string_view::npos;
}

/// `GemmTunableOp_Half_TN,`, but neither a file's name nor a line of PyTorch's verbose output.
std::size_t as_operator(Around word) {
  const std::size_t start = word.before.find_last_not_of("abcdefghijklmnopqrstuvwxyz") + 1;
  const std::size_t end = word.after.find_first_of(",;\t( ");
  const bool prose =
      end != std::string_view::npos && (word.after[end] == '(' || word.after[end] == ' ');
  return prose || word.before.find("gemm", start) == std::string_view::npos ? std::string_view::npos
                                                                            : start;
}

std::size_t at_start(Around word) { return word.before.size() <= 1 ? 0 : std::string_view::npos; }

LineContent nothing(std::string_view /*record*/) { return {}; }

struct Named {
  std::string_view word;
  std::size_t (*start)(Around);
  LineFormat format;
};

constexpr auto kNamed = std::to_array<Named>({
    {"rocblas-bench", as_bench, {"rocBLAS bench logs", "rocBLAS", read_rocblas_bench, is_shared}},
    {"rocblas_function",
     in_braces,
     {"rocBLAS profile logs", "rocBLAS", read_blas_profile, is_shared}},
    {"function", before_gemm, {"", "", read_blas_profile, is_shared}},
    {"rocblas_",
     before_comma,
     {"rocBLAS trace logs", "rocBLAS", read_rocblas_trace, is_shared | varies}},
    {"hipblaslt-bench",
     as_bench,
     {"hipBLASLt bench logs", "hipBLASLt", read_hipblaslt_bench, is_shared}},
    {"function", before_matmul<true>, {"", "hipBLASLt", read_blas_profile, is_shared}},
    {"function",
     before_matmul<false>,
     {"hipBLASLt profile logs", "hipBLASLt", read_blas_profile, is_shared}},
    {"[trace][rocblaslt",
     as_matmul,
     {"hipBLASLt trace logs", "hipBLASLt", read_blaslt_trace, is_shared}},
    {"[trace][cublaslt", as_matmul, {"cuBLASLt logs", "cuBLASLt", read_blaslt_trace, is_shared}},
    {"tunableop_", as_operator, {"PyTorch TunableOp files", "TunableOp", read_tunable_op, varies}},
    {"validator", at_start, {"", "", nothing}},  // The versions atop a TunableOp file.
    {"miopendriver",
     as_program,
     {"MIOpenDriver convolutions", "MIOpen", read_miopen_line, keeps_case | is_shared}},
    {"ckprofiler",
     as_program,
     {"ckProfiler grouped convolutions", "", read_ck_profiler_line, keeps_case}},
});

/// One pass over a line finds all the words, by the shift-and method. For each of a word's first
/// four letters, 16 bits tell the formats whose word has it there.
constexpr auto kLetters = [] {
  static_assert(kNamed.size() <= 16);
  std::array<std::uint64_t, 256> letters{};
  for (std::size_t place = 0; place < 4; ++place) {
    for (std::size_t i = 0; i < kNamed.size(); ++i) {
      letters.at(static_cast<unsigned char>(kNamed.at(i).word[place])) |= std::uint64_t{1}
                                                                          << (16 * place + i);
    }
  }
  return letters;
}();

struct Bare {
  std::string_view start;  ///< A quick test, since it sees all of an application's own output.
  bool (*recognises)(std::string_view line);
  LineFormat format;
};

/// A script may keep the program's name in a variable.
bool is_bench_line(std::string_view line) {
  return line.starts_with("-f gemm") || line.find(" -f gemm") != std::string_view::npos;
}

/// What stands before the first flag names the program.
LineContent read_bare_bench_line(std::string_view line) {
  return read_rocblas_bench(line.substr(line.starts_with('-') ? 0 : line.find(" -") + 1));
}

constexpr LineFormat kOwn{"", "", read_own_line, keeps_case};
constexpr auto kBare = std::to_array<Bare>({
    {"", is_bench_line, {"", "", read_bare_bench_line}},
    {"gemm", is_own_line, {"lines such as gemm m=64 n=64 k=64", "", read_own_line, keeps_case}},
    {"attention", is_own_line, kOwn},
    {"conv", is_own_line, kOwn},
    {"conv", is_miopen_line, {"", "", read_miopen_line, keeps_case}},
    {"grouped_conv_", is_ck_profiler_line, {"", "", read_ck_profiler_line, keeps_case}},
    {"conv", is_rocmlir_line, {"", "", read_rocmlir_line, keeps_case}},
    {"-", is_miopen_line, {"", "", read_miopen_line, keeps_case}},
    {"-",
     is_rocmlir_line,
     {"rocMLIR GEMM, attention and convolution lines (-t f16 -g 1 -m 64 -n 64 -k 64)", "",
      read_rocmlir_line, keeps_case}},
});

}  // namespace

FoundRecord find_named_record(std::string_view lowered, std::size_t from) {
  std::uint64_t matched = 0;
  for (std::size_t last = from; last < lowered.size(); ++last) {
    matched = (matched << 16U | 0xffffU) & kLetters.at(static_cast<unsigned char>(lowered[last]));
    for (std::uint64_t likely = matched >> 48U; likely != 0; likely &= likely - 1) {
      const std::size_t at = last - 3;
      const Named& named = kNamed.at(static_cast<std::size_t>(std::countr_zero(likely)));
      if (!lowered.substr(at).starts_with(named.word)) continue;
      // No record is longer, and looking further would make a line of such words slow.
      constexpr std::size_t kReach = 2048;
      const std::size_t first = std::max(from, at - std::min(at, kReach));
      const std::size_t end = at + named.word.size();
      const std::size_t start =
          named.start({lowered.substr(first, at - first), lowered.substr(end, kReach)});
      if (start != std::string_view::npos) return {&named.format, first + start, end};
    }
  }
  return {};
}

const LineFormat* find_bare_format(const LogLine& line) {
  for (const Bare& bare : kBare) {
    if (line.lowered.starts_with(bare.start) && bare.recognises(line.text)) return &bare.format;
  }
  return nullptr;
}

std::string format_names() {
  std::string names;
  const auto add = [&](const auto& rows) {
    for (const auto& row : rows) {
      if (!row.format.name.empty()) names += fmt::format("{}, ", row.format.name);
    }
  };
  add(kNamed);
  add(kBare);
  return fmt::format("{}{}, and {}", names, kYamlFormat.name, kTableFormat.name);
}

}  // namespace ksweep::interop
