#include "common/formats/rocmlir.hpp"

#include <cctype>

#include "common/formats/rocmlir_attention.hpp"
#include "common/formats/rocmlir_conv.hpp"
#include "common/formats/rocmlir_gemm.hpp"
#include "common/support/text.hpp"

namespace ksweep {

bool is_rocmlir_line(std::string_view line) {
  // An application's own output may start with a dash too, but hardly with one flag after another.
  const bool flags = line.size() > 1 && line[0] == '-' &&
                     std::isalpha(static_cast<unsigned char>(line[1])) != 0 &&
                     line.find(" -") != std::string_view::npos;
  return flags || is_rocmlir_conv_line(line);
}

LineContent read_rocmlir_line(std::string_view line) {
  const std::string lowered = lower(line);
  const auto has = [&](std::string_view flag) { return lowered.find(flag) != std::string::npos; };
  if (has("-gemmo")) return Unsupported{"an operation fused with a second GEMM"};
  if (is_rocmlir_conv_line(line)) return read_rocmlir_conv(line);
  if (has("-seq_len_") || has("-head_dim_")) return read_rocmlir_attention(line);
  if (has("-scaledgemm")) return Unsupported{"scaled GEMM"};
  return read_rocmlir_gemm(line);
}

}  // namespace ksweep
