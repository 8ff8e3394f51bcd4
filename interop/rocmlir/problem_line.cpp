#include "interop/rocmlir/problem_line.hpp"

#include <algorithm>
#include <cctype>

#include "common/support/text.hpp"
#include "interop/problems/text_scan.hpp"

namespace ksweep::interop {
namespace {

LineContent read_operation(std::string_view line) {
  const std::string lowered = lower(line);
  const auto has = [&](std::string_view flag) { return contains(lowered, flag); };
  if (has("-gemmo")) return Unsupported{"an operation fused with a second GEMM"};
  if (is_rocmlir_conv_line(line)) return read_rocmlir_conv(line);
  if (has("-seq_len_") || has("-head_dim_")) return read_rocmlir_attention(line);
  return read_rocmlir_gemm(line);
}

}  // namespace

bool is_rocmlir_line(std::string_view line) {
  // An application's own output may start with flags too.
  const auto names_size = [](std::string_view word) {
    const std::string flag = lower(flag_of(word));
    const std::string_view name = std::string_view(flag).substr(flag.starts_with("--") ? 1 : 0);
    return name == "-m" || name == "-n" || name == "-k" || name == "-gemmo" ||
           name.starts_with("-trans") || name.starts_with("-seq_len_") ||
           name.starts_with("-head_dim_");
  };
  const bool flags =
      line.size() > 1 && line[0] == '-' && std::isalpha(static_cast<unsigned char>(line[1])) != 0;
  return (flags && std::ranges::any_of(words(line), names_size)) || is_rocmlir_conv_line(line);
}

LineContent read_rocmlir_line(std::string_view line) {
  // The key of any operation may list what is fused with it, as in `-outputFusions=addf,maximumf`.
  std::vector<std::string> plain;
  bool fused = false;
  for (const std::string_view word : words(line)) {
    if (word.starts_with("-inputFusions=") || word.starts_with("-outputFusions=")) {
      fused = fused || !word.ends_with('=');
    } else {
      plain.emplace_back(word);
    }
  }
  LineContent content = read_operation(join(plain, " "));
  if (fused) content.skip_problems("fused operations (-inputFusions, -outputFusions)");
  return content;
}

}  // namespace ksweep::interop
