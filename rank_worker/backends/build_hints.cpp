#include <fmt/format.h>

#include <algorithm>

#include "common/manifest/source_text.hpp"
#include "common/support/regex.hpp"
#include "common/support/text.hpp"
#include "rank_worker/backends/compiler.hpp"

namespace ksweep::worker {
namespace {

bool occurs(const Regex& pattern, const BuildRequest& request, std::string_view log) {
  return pattern.find(log) || std::ranges::any_of(request.files, [&](const NamedText& file) {
           return pattern.find(without_comments(file.text)).has_value();
         });
}

/// Whether the source launches a kernel, or calls CUDA's or HIP's runtime.
bool uses_runtime_api(const BuildRequest& request) {
  static const Regex use(R"(<<<|\b(?:cuda|hip)(?:Malloc|Memcpy|Error_t|Stream_t)\b)");
  return occurs(use, request, {});
}

}  // namespace

void hint_at_macros(const BuildRequest& request, std::string& message) {
  for (const std::string_view line : split(request.source, '\n')) {
    const auto parts = words(line);
    if (parts.size() < 3 || parts[0] != "#define") continue;
    const Regex declared(fmt::format(
        R"(\b(?:int|unsigned|long|short|char|bool|float|double|auto|\w+_t|class|typename)[\s*&]+{}\s*[,;)=>\[])",
        parts[1]));
    if (!occurs(declared, request, message)) continue;
    add_hint(
        message,
        fmt::format(
            "the macro {0} has replaced a name that the code declares; if {0} should be no macro, "
            "list the tuning parameters that should under 'macros'",
            parts[1]));
  }
}

void hint_at_toolkit(const BuildRequest& request, std::string& message) {
  // A header without an extension is the standard library's.
  static const Regex in_log(
      R"((?:open source file "|fatal error: ')(?:\w+|(?:sys/\w+|unistd|time|omp|pthread|ctype)\.h)['"]|host function|in JIT mode|namespace "std" has no|/include/c\+\+/\S+ error:)");
  static const Regex has_main(R"(\bint\s+main\s*\()");
  if (in_log.find(message) || uses_runtime_api(request) || occurs(has_main, request, {}))
    add_hint(message, "host code and most of the standard library need compiler = \"toolkit\"");
}

void hint_at_standard(std::string& message) {
  static const Regex sign(R"(\bstd::(?:lerp|midpoint)\b|Program arguments: \S*clang)");
  if (sign.find(message))
    add_hint(message, "ksweep builds as C++20; older code may need options = [\"-std=c++17\"]");
}

void hint_at_gpu(const BuildRequest& request, std::string& message) {
  if (uses_runtime_api(request))
    add_hint(message, "the host back end has neither <<<...>>> nor CUDA's or HIP's runtime API");
}

}  // namespace ksweep::worker
