#include "interop/log_formats.hpp"

#include <bit>

#include "interop/blas/blas_logs.hpp"
#include "interop/problems/text_scan.hpp"
#include "interop/rocmlir/problem_line.hpp"

namespace ksweep::interop {
namespace {

using enum LineFormat::Trait;

/// A format whose records hold a keyword, such as the name of a program, anywhere on their line.
struct KeywordFormat {
  std::string_view keyword;  ///< In lower case, and at least four letters long.
  std::size_t (*find_start)(KeywordMatch);
  LineFormat format;
};

/// The first keyword on a line decides. Of formats that match at the same place, the first wins.
constexpr auto kKeywordFormats = std::to_array<KeywordFormat>({
    {"rocblas-bench",
     find_bench_command,
     {"rocBLAS bench logs", "rocBLAS", read_rocblas_bench, interleaves}},
    {"rocblas_function",
     find_profile,
     {"rocBLAS profile logs", "rocBLAS", read_blas_profile, interleaves}},
    {"function", find_gemm_profile, {"", "", read_blas_profile, interleaves}},
    {"rocblas_",
     find_rocblas_trace,
     {"rocBLAS trace logs", "rocBLAS", read_rocblas_trace, interleaves | may_end_early}},
    {"hipblaslt-bench",
     find_bench_command,
     {"hipBLASLt bench logs", "hipBLASLt", read_hipblaslt_bench, interleaves}},
    {"function", find_extended_profile, {"", "hipBLASLt", read_blas_profile, interleaves}},
    {"function",
     find_matmul_profile,
     {"hipBLASLt profile logs", "hipBLASLt", read_blas_profile, interleaves}},
    {"[trace][rocblaslt",
     find_blaslt_trace,
     {"hipBLASLt trace logs", "hipBLASLt", read_blaslt_trace, interleaves}},
    {"[trace][cublaslt",
     find_blaslt_trace,
     {"cuBLASLt logs", "cuBLASLt", read_blaslt_trace, interleaves}},
    {"tunableop_",
     find_tunable_op,
     {"PyTorch TunableOp files", "TunableOp", read_tunable_op, may_end_early}},
    {"validator", find_validator, {"", "", [](std::string_view) { return LineContent(); }}},
    {"miopendriver",
     find_program,
     {"MIOpenDriver convolutions", "MIOpen", read_miopen_line, keeps_case | interleaves}},
    {"ckprofiler",
     find_program,
     {"ckProfiler grouped convolutions", "", read_ck_profiler_line, keeps_case}},
});

/// A format without a keyword, whose lines are recognised as a whole.
struct BareFormat {
  std::string_view start;  ///< A quick test, since it sees all of an application's own output.
  bool (*recognises)(std::string_view line);
  LineFormat format;
};

constexpr LineFormat kNative{"", "", read_native_line, keeps_case};

/// These are tried in order, on lines that hold no keyword.
constexpr auto kBareFormats = std::to_array<BareFormat>({
    {"", is_bare_bench_line, {"", "", read_bare_bench_line}},
    {"gemm",
     is_native_line,
     {"lines such as gemm m=64 n=64 k=64", "", read_native_line, keeps_case}},
    {"scaled_gemm", is_native_line, kNative},
    {"attention", is_native_line, kNative},
    {"conv", is_native_line, kNative},
    {"untuned", is_interposer_line, {"", "", read_interposer_line, keeps_case}},
    {"blas_library", is_interposer_line, {"", "", read_interposer_line, keeps_case}},
    {"conv", is_miopen_line, {"", "", read_miopen_line, keeps_case}},
    {"grouped_conv_", is_ck_profiler_line, {"", "", read_ck_profiler_line, keeps_case}},
    {"conv", is_rocmlir_line, {"", "", read_rocmlir_line, keeps_case}},
    {"-", is_miopen_line, {"", "", read_miopen_line, keeps_case}},
    {"-",
     is_rocmlir_line,
     {"rocMLIR GEMM, attention and convolution lines (-t f16 -g 1 -m 64 -n 64 -k 64)", "",
      read_rocmlir_line, keeps_case}},
});

/// The formats share 16 bits in the table's order, this many to a bit.
constexpr std::size_t kFormatsPerBit = (kKeywordFormats.size() + 15) / 16;

/// The masks of the shift-and (bitap) search, which finds all keywords in one pass over a line. A
/// character has 16 bits for each of the first four positions: the keywords that have it there.
constexpr auto kLetters = [] {
  std::array<std::uint64_t, 256> masks{};
  for (std::size_t at = 0; at < 4; ++at) {
    for (std::size_t i = 0; i < kKeywordFormats.size(); ++i) {
      const auto letter = static_cast<unsigned char>(kKeywordFormats.at(i).keyword[at]);
      masks.at(letter) |= std::uint64_t{1} << (16 * at + i / kFormatsPerBit);
    }
  }
  return masks;
}();

/// The record of this format whose keyword stands at `at`, if there is one.
FoundRecord record_at(const KeywordFormat& row, std::string_view line, std::size_t from,
                      std::size_t at) {
  if (!line.substr(at).starts_with(row.keyword)) return {};
  // No record is longer than this, and looking further would make a line of many keywords slow.
  constexpr std::size_t kReach = 2048;
  const std::size_t first = std::max(from, at - std::min(at, kReach));
  const std::size_t end = at + row.keyword.size();
  const std::size_t start =
      row.find_start({line.substr(first, at - first), line.substr(end, kReach)});
  return start == kNotFound ? FoundRecord{} : FoundRecord{&row.format, first + start, end};
}

}  // namespace

FoundRecord find_keyword_record(std::string_view lowered, std::size_t from) {
  std::uint64_t matched = 0;
  for (std::size_t last = from; last < lowered.size(); ++last) {
    matched = (matched << 16U | 0xffffU) & kLetters.at(static_cast<unsigned char>(lowered[last]));
    for (std::uint64_t likely = matched >> 48U; likely != 0; likely &= likely - 1) {
      const std::size_t first = kFormatsPerBit * static_cast<std::size_t>(std::countr_zero(likely));
      for (std::size_t i = first; i < std::min(first + kFormatsPerBit, kKeywordFormats.size());
           ++i) {
        const FoundRecord found = record_at(kKeywordFormats.at(i), lowered, from, last - 3);
        if (found.format != nullptr) return found;
      }
    }
  }
  return {};
}

const LineFormat* find_bare_format(const LogLine& line) {
  for (const BareFormat& bare : kBareFormats) {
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
  add(kKeywordFormats);
  add(kBareFormats);
  return fmt::format("{}{}, and {}", names, kYamlFormat.name, kTableFormat.name);
}

}  // namespace ksweep::interop
