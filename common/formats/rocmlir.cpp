#include "common/formats/rocmlir.hpp"

#include "common/formats/rocmlir_attention.hpp"
#include "common/formats/rocmlir_conv.hpp"
#include "common/formats/rocmlir_gemm.hpp"
#include "common/support/text.hpp"

namespace ksweep {

bool is_rocmlir_line(std::string_view line) {
  const bool rule = line.find_first_not_of("-= ") == std::string_view::npos;
  return (line.starts_with('-') && !rule) || is_rocmlir_conv_line(line);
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
