#include "common/formats/logs/line_formats.hpp"

#include <fmt/format.h>

#include <array>
#include <cstring>

#include "common/formats/ck_profiler.hpp"
#include "common/formats/logs/blas_logs.hpp"
#include "common/formats/logs/own_lines.hpp"
#include "common/formats/miopen.hpp"
#include "common/formats/rocmlir.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

std::size_t at_marker(const LogLine& /*line*/, std::size_t marker) { return marker; }

std::size_t at_brace(const LogLine& line, std::size_t marker) {
  return line.lowered.rfind('{', marker);
}

std::size_t at_matmul_brace(const LogLine& line, std::size_t marker) {
  return line.lowered.find("function") < marker ? at_brace(line, marker) : kNowhere;
}

/// `rocblas_sgemm,N,T,...`
std::size_t before_comma(const LogLine& line, std::size_t marker) {
  const std::size_t end =
      line.lowered.find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789", marker);
  return end != kNowhere && line.lowered[end] == ',' ? marker : kNowhere;
}

template <bool Traced>
std::size_t at_level(const LogLine& line, std::size_t marker) {
  return line.lowered.rfind(Traced ? "[trace]" : "[api]", marker);
}

std::size_t at_word(const LogLine& line, std::size_t marker) {
  return line.lowered.find_last_of(" \t\"", marker) + 1;
}

/// The versions at the top of a TunableOp file.
std::size_t at_start(const LogLine& /*line*/, std::size_t marker) {
  return marker <= 1 ? 0 : kNowhere;
}

/// Lines without a marker are told by how they start.
template <bool (*Recognises)(std::string_view)>
std::size_t whole_line(const LogLine& line, std::size_t /*marker*/) {
  const std::string_view text = line.lowered;
  const bool may_be = text.starts_with('-') || text.starts_with("conv") || text.starts_with("g") ||
                      text.starts_with("attention");
  return may_be && Recognises(line.text) ? 0 : kNowhere;
}

template <bool (*Recognises)(std::string_view)>
std::size_t command(const LogLine& line, std::size_t marker) {
  // Most lines of a log pass the quick test.
  const std::string_view word =
      line.lowered.substr(marker, line.lowered.find(' ', marker) - marker);
  const bool plain = word == "miopendriver" && line.lowered.substr(0, marker).ends_with('/');
  return plain || Recognises(line.text) ? marker : kNowhere;
}

constexpr auto kFormats = std::to_array<LineFormat>({
    {"rocBLAS bench logs", "rocBLAS", "rocblas-bench", at_marker, read_rocblas_bench},
    {"rocBLAS profile logs", "rocBLAS", "rocblas_function", at_brace, read_blas_profile},
    {"rocBLAS trace logs", "rocBLAS", "rocblas_", before_comma, read_rocblas_trace},
    {"hipBLASLt bench logs", "BLASLt", "hipblaslt-bench", at_marker, read_hipblaslt_bench},
    {"cuBLASLt and hipBLASLt trace logs", "BLASLt", "matmul]", at_level<true>, read_blaslt_trace},
    {"their API logs", "BLASLt", "matmul]", at_level<false>, read_blaslt_trace},
    {"hipBLASLt profile logs", "BLASLt", "matmul", at_matmul_brace, read_blas_profile},
    {"PyTorch TunableOp files", "TunableOp", "tunableop_", at_word, read_tunable_op},
    {"", "", "validator", at_start, [](std::string_view) { return LineContent(); }},
    {"MIOpenDriver convolutions", "MIOpen", "miopendriver", command<is_miopen_line>,
     read_miopen_line, true},
    {"ckProfiler grouped convolutions", "", "ckprofiler", command<is_ck_profiler_line>,
     read_ck_profiler_line, true},
    {"lines such as gemm m=64 n=64 k=64", "", "", whole_line<is_own_line>, read_own_line, true},
    {"", "", "", whole_line<is_miopen_line>, read_miopen_line, true},
    {"", "", "", whole_line<is_ck_profiler_line>, read_ck_profiler_line, true},
    {"rocMLIR GEMM, attention and convolution lines (-t f16 -g 1 -m 64 -n 64 -k 64)", "", "",
     whole_line<is_rocmlir_line>, read_rocmlir_line, true},
});

}  // namespace

std::size_t LineFormat::find(const LogLine& line) const {
  if (marker.empty()) return start(line, 0);
  const std::string_view text = line.lowered;
  const void* found =
      text.empty() ? nullptr : memmem(text.data(), text.size(), marker.data(), marker.size());
  if (found == nullptr) return kNowhere;
  return start(line, static_cast<std::size_t>(static_cast<const char*>(found) - text.data()));
}

std::span<const LineFormat> line_formats() { return kFormats; }

std::string format_names() {
  std::string names;
  for (const LineFormat& format : kFormats) {
    if (!format.name.empty()) names += fmt::format("{}, ", format.name);
  }
  return fmt::format("{}and {}", names, kTableFormat.name);
}

}  // namespace ksweep
